import { type core, toJSONSchema } from 'zod/mini';
import { configShape } from '../../src/model/validation/shapes.ts';
import { prose, table } from './markdown.ts';

type Schema = core.JSONSchema.JSONSchema;

/** Rireki reads `key: 2024` and `equals: true` as text, so an editor should accept them too. */
function acceptUnquotedText({ jsonSchema }: { jsonSchema: Schema }): void {
  if (jsonSchema.type !== 'string' || jsonSchema.enum) return;
  Object.assign(jsonSchema, {
    type: undefined,
    anyOf: ['string', 'number', 'boolean', 'null'].map((type) => ({ type })),
  });
}

export function jsonSchema(): string {
  const schema = toJSONSchema(configShape, { target: 'draft-7', override: acceptUnquotedText });
  return `${JSON.stringify({ title: 'rireki.yaml', ...schema }, null, 2)}\n`;
}

/** A row for each described setting at or below `schema`. */
function rowsOf(schema: core.JSONSchema._JSONSchema | undefined, path: string[] = []): string[][] {
  if (typeof schema !== 'object') return [];
  const values = schema.enum ? ` Values: ${schema.enum.map((value) => `\`${value}\``).join(', ')}.` : '';
  return [
    ...(schema.description ? [[path.join('.'), prose(schema.description) + values]] : []),
    ...(schema.anyOf ?? []).flatMap((form) => rowsOf(form, path)),
    ...Object.entries(schema.properties ?? {}).flatMap(([name, member]) => rowsOf(member, [...path, name])),
    ...rowsOf(schema.additionalProperties, [...path, 'NAME']),
  ];
}

/** Each setting goes under the last of these that it starts with. */
const SECTIONS = [
  ['', 'Top level'],
  ['tables.NAME.', 'A table'],
  ['tables.NAME.columns.NAME.', 'A column'],
  ['tables.NAME.source.', 'A source'],
  ['pit.NAME.', 'A PIT table'],
] as const;

export function settingReference(): string {
  // The settings under `defaults` are those of a table, and are listed once.
  const rows = rowsOf(toJSONSchema(configShape)).filter(([path]) => !path?.startsWith('defaults.'));
  const sections = SECTIONS.flatMap(([prefix, title]) => {
    const own = rows.filter(([path = '']) => SECTIONS.findLast(([start]) => path.startsWith(start))?.[0] === prefix);
    return [
      `### ${title}`,
      ...(prefix ? [`Under \`${prefix.slice(0, -1)}\`.`] : []),
      table(
        ['Setting', 'Meaning'],
        own.map(([path = '', meaning = '']) => [`\`${path.slice(prefix.length)}\``, meaning]),
      ),
    ];
  });
  return ['## Every setting', ...sections].join('\n\n');
}
