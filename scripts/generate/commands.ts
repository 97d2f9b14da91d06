import type { Command, Option } from 'commander';
import { argumentsOf } from '../../src/cli/help.ts';
import { program } from '../../src/cli/program.ts';
import { prose, table } from './markdown.ts';

function flagTable(options: readonly Option[]): string {
  const rows = options.map(({ flags, description, argChoices, defaultValue, mandatory }) => {
    const notes = [
      argChoices && `: ${argChoices.map((choice) => `\`${choice}\``).join(', ')}`,
      defaultValue !== undefined && ` (default: ${defaultValue})`,
      mandatory && ' (required)',
    ];
    return [`\`${flags}\``, prose(description) + notes.filter(Boolean).join('')];
  });
  return table(['Flag', 'Meaning'], rows);
}

const titleOf = (heading: string) => heading.replace(/:$/, '');
const link = (title: string) => `[${title}](#${title.toLowerCase().replaceAll("'", '').replaceAll(' ', '-')})`;

function section(command: Command, shared: Map<string, Option[]>): string {
  const own = command.options.filter((option) => !shared.has(option.helpGroupHeading ?? ''));
  const described = command.registeredArguments.filter((argument) => argument.description);
  const borrowed = [...shared.keys()].flatMap((heading) => {
    const flags = command.options
      .filter((option) => option.helpGroupHeading === heading)
      .map(({ long }) => `\`${long}\``);
    return flags.length > 0 ? [`${link(titleOf(heading))}: ${flags.join(', ')}.`] : [];
  });
  return [
    `### ${command.name()}`,
    `\`${`rireki ${command.name()} ${argumentsOf(command)}`.trim()}\``,
    prose(command.description()),
    described.map((argument) => `- \`${argument.name()}\`: ${prose(argument.description)}`).join('\n'),
    own.length > 0 && flagTable(own),
    ...borrowed,
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** The groups of flags that several commands have, each flag once. */
function sharedGroups(commands: readonly Command[]): Map<string, Option[]> {
  const options = commands.flatMap((command) => command.options);
  const headings = new Set(options.flatMap((option) => option.helpGroupHeading ?? []));
  return new Map(
    [...headings].flatMap((heading) => {
      const group = options.filter((option) => option.helpGroupHeading === heading);
      const distinct = [...new Map(group.map((option) => [option.long, option])).values()];
      return distinct.length < group.length ? [[heading, distinct] as const] : [];
    }),
  );
}

export function commandReference(): string {
  const { commands, options } = program();
  const shared = sharedGroups(commands);
  return [
    '## Commands',
    table(
      ['Command', 'Use it to'],
      commands.map((command) => [link(command.name()), prose(command.summary() || command.description())]),
    ),
    ...commands.map((command) => section(command, shared)),
    '## Shared flags',
    '### Everywhere',
    flagTable(options),
    ...[...shared].flatMap(([heading, group]) => [`### ${titleOf(heading)}`, flagTable(group)]),
  ].join('\n\n');
}
