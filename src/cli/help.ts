/** Lays out `--help` so that its first screen has what a new user needs: the commands, or one command's own flags. */
import { type Command, Help, type HelpConfiguration } from 'commander';

const standard = Help.prototype;

export function argumentsOf(command: Command): string {
  return command.usage().replace('[options]', '').trim();
}

function globalFlagsInFull(root: Command, help: Help): string {
  const width = help.padWidth(root, help);
  const items = standard.visibleOptions
    .call(help, root)
    .map((option) => help.formatItem(help.optionTerm(option), width, help.optionDescription(option), help));
  return help.formatItemList('Options of every command:', items, help).join('\n');
}

function globalFlagsByName(root: Command, help: Help): string {
  const names = root.options.map(({ long }) => long).filter((name) => name !== '--version');
  const sentence = `Every command also takes ${names.join(', ')}. \`rireki --help\` describes them.`;
  return `${help.boxWrap(sentence, help.helpWidth ?? 80)}\n`;
}

export const HELP_LAYOUT: HelpConfiguration = {
  subcommandTerm: (command) => `${command.name()} ${argumentsOf(command)}`,
  visibleOptions(command) {
    return command.parent ? standard.visibleOptions.call(this, command) : [];
  },
  formatHelp(command, help) {
    const flags = command.parent ? globalFlagsByName(command.parent, help) : globalFlagsInFull(command, help);
    return `${standard.formatHelp.call(help, command, help)}\n${flags}`;
  },
};
