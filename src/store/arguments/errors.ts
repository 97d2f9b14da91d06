/**
 * Fits errors to the library. Messages are written once, with the command line's flags in their remedies, and a
 * program's author is shown the matching options instead.
 */
import { RirekiError } from '../../model/errors.ts';
import { tableShape } from '../../model/validation/shapes.ts';

/** The flags whose counterpart is not just the same words in another style. */
const COUNTERPARTS: Record<string, string> = {
  extract: "delivery: 'extract'",
  partial: "delivery: 'partial'",
  changes: "delivery: 'changes'",
  column: 'columns',
  'no-flatten': 'flatten: false',
  optional: 'optional: true',
  db: 'open(database)',
  output: 'toFile(path)',
  into: 'into(table)',
  trace: 'onSql',
};

const DOUBLE_QUOTED = /"(?:[^"\\]|\\.)*"/.source;
const PHRASES = [
  // `--column price=float`, which may be in quotes.
  `--column (?<declared>${DOUBLE_QUOTED}|[^\\s=]+=\\w+(?:\\(\\d+,\\d+\\))?)`,
  '(?<write>sql --write)',
  // A user's value and a whole command are left as they are.
  `(?<kept>${DOUBLE_QUOTED}|\`rireki [^\`]*\`|\\b(?:rireki|[Rr]un follow) [^.\\n]*)`,
  // A flag in parentheses only repeats the setting that is named before it.
  '(?<repeated> \\(--[a-z-]+\\))',
  '(?<![\\w/.-])--(?<flag>[a-z]+(?:-[a-z]+)*)',
];
const FLAG_OR_QUOTE = new RegExp(PHRASES.join('|'), 'g');

function optionFor(flag: string, options: Set<string>): string | undefined {
  const setting = flag.replaceAll('-', '_');
  const option = flag.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
  if (Object.hasOwn(COUNTERPARTS, flag)) return COUNTERPARTS[flag];
  return options.has(option) ? option : Object.hasOwn(tableShape.shape, setting) ? setting : undefined;
}

function declaration(declared: string): string {
  const setting: string = declared.startsWith('"') ? JSON.parse(declared) : declared;
  const [name, type] = [setting.slice(0, setting.lastIndexOf('=')), setting.slice(setting.lastIndexOf('=') + 1)];
  return `columns: { ${/^[\p{L}_][\p{L}\p{N}_]*$/u.test(name) ? name : JSON.stringify(name)}: '${type}' }`;
}

/** `options` are the names of all the library's options. */
function withOptionNames(message: string, options: Set<string>): string {
  return message.replace(FLAG_OR_QUOTE, (phrase, ...rest) => {
    const { declared, write, repeated, flag }: Record<string, string | undefined> = rest.at(-1);
    if (repeated) return '';
    const name = declared ? declaration(declared) : write ? 'store.execute()' : flag && optionFor(flag, options);
    return name ? `\`${name}\`` : phrase;
  });
}

/** Returns the same error, changed in place, with library options in its message and the `table` of the failed call. */
export function forLibrary(error: unknown, options: Set<string>, table?: string): unknown {
  if (!(error instanceof RirekiError)) return error;
  const message = withOptionNames(error.message, options);
  error.stack = error.stack?.replace(error.message, () => message);
  error.message = message;
  if (table !== undefined) error.table ??= table;
  return error;
}
