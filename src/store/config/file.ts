import { readFile } from 'node:fs/promises';
import { dirname, isAbsolute, join } from 'node:path';
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, type YAMLError } from 'yaml';
import { messageOf, RirekiError } from '../../model/errors.ts';
import { splitPath } from '../../model/locations.ts';
import { isConnectionString, rememberExpansion } from '../../model/secrets.ts';
import type { Config } from '../../model/settings.ts';
import { configProblems, type SettingPath } from '../../model/validation/schema.ts';
import { expandVariables } from './variables.ts';

const ODD_SPACE = /[\u00a0\u3000]/;
const ODD_SPACE_HINT = ' This line holds a no-break or full-width space; YAML needs plain ones.';

// YAML's own guesses would read the key 007 as 7 and the null value NULL as nothing. So every value is text, except these.
const BOOLEANS =
  /^tables\/[^/]+\/(psa|flatten|columns\/.+\/optional|source\/(together|versions)|source\/kafka\/(ssl|ssl\/.+|options\/.+))$/;
const NUMBERS = /^(tables\/[^/]+\/(source\/retries|max_removed|footer)|pit\/[^/]+\/keep)$/;
const NULLABLE = /^(tables\/[^/]+\/)?open_end$/;
const PATHS = /^(database|tables\/[^/]+\/(rejects|source\/(database|files(\/\d+)?)))$/;
/** These settings are repeated in the log, and by a database that refuses them. */
const LOGGED = /^tables\/[^/]+\/source\/(query|table)$/;
/** So is a URL among these, whose path may hold a token. */
const FILES = /^tables\/[^/]+\/source\/files/;

function typed(text: string, written: string, folder: string): unknown {
  const place = written.replace(/^defaults\//, 'tables/defaults/');
  if (NULLABLE.test(place) && /^(null|~|)$/i.test(text)) return null;
  if (text === '' && !/\/\d+$/.test(place)) return undefined;
  if (BOOLEANS.test(place) && /^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  if (NUMBERS.test(place) && /^\d*\.?\d+$/.test(text)) return Number(text);
  const { prefix, path } = splitPath(text);
  const isRelativePath =
    PATHS.test(place) && !isAbsolute(path) && !isConnectionString(path) && !/^:memory:$|^-$/.test(path);
  return isRelativePath ? prefix + join(folder, path) : text;
}

/** A setting that names a variable which the environment lacks. */
interface Unset {
  owner: object;
  path: SettingPath;
  variable: string;
}

/** The document's values with their variables filled in and their types given. */
function resolved(value: unknown, path: SettingPath, folder: string, unset: Unset[]): unknown {
  if (value === null || typeof value !== 'object') return undefined;
  const owner = Array.isArray(value) ? [] : {};
  for (const [name, member] of Object.entries(value)) {
    const place = [...path, name];
    const filledIn = (written: string) => {
      const { text, values, missing } = expandVariables(written);
      for (const variable of missing) unset.push({ owner, path: place, variable });
      const isLogged = LOGGED.test(place.join('/')) || (FILES.test(place.join('/')) && /^https?:/i.test(text));
      if (values.size && isLogged) rememberExpansion(written, text, values);
      return text;
    };
    const result =
      typeof member === 'string'
        ? typed(filledIn(member), place.join('/'), folder)
        : resolved(member, place, folder, unset);
    Object.defineProperty(owner, name, { value: result, enumerable: true, writable: true, configurable: true });
  }
  return owner;
}

/** The offset at which a setting's name is written. For a setting that is missing, it is that of the nearest parent. */
function offsetOf(document: Document, path: SettingPath): number {
  if (path.length === 0) return 0;
  const [parent, name] = [document.getIn(path.slice(0, -1), true), path.at(-1)];
  const pair = isMap(parent) ? parent.items.find(({ key }) => isScalar(key) && key.value === name) : undefined;
  const node = isSeq(parent) ? parent.items[Number(name)] : pair?.key;
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1));
}

/** The parser's reason, without the text that it quotes, which may be a secret. */
function syntaxFault({ code, message }: YAMLError): string {
  if (code === 'DUPLICATE_KEY') return 'this setting is given twice. Keep one.';
  if (code === 'TAB_AS_INDENT') return 'YAML cannot be indented with tabs. Use spaces.';
  const remedy = 'Check the indentation, and put quotes around a value that holds one of the marks ,:{}[]#!*&.';
  return `this is not valid YAML (${message.replace(/: .*/s, '')}). ${remedy}`;
}

async function textOf(file: string): Promise<string> {
  const bytes = await readFile(file).catch((cause: NodeJS.ErrnoException) => {
    if (cause.code !== 'ENOENT') throw new RirekiError('config', `Cannot read ${file}: ${cause.message}.`, { cause });
    throw new RirekiError(
      'not_found',
      `There is no config file ${file}. Check its path, or write one with rireki init.`,
    );
  });
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new RirekiError('config', `${file} is not UTF-8 text. Save it as UTF-8.`, { cause });
  }
}

function contentOf(document: Document, file: string): unknown {
  try {
    return document.toJS() || {};
  } catch (cause) {
    const reason = messageOf(cause).replace(/: .*/s, '');
    throw new RirekiError('config', `${file}: ${reason}. Put quotes around a value that starts with *.`);
  }
}

export async function readConfigFile(file: string): Promise<Config> {
  const lineCounter = new LineCounter();
  const text = (await textOf(file)).replace(/\r\n?/g, '\n');
  const document = parseDocument(text, {
    schema: 'failsafe',
    merge: true,
    prettyErrors: false,
    logLevel: 'error',
    lineCounter,
  });
  function at(offset: number, message: string): string {
    const { line } = lineCounter.linePos(offset);
    const hint = ODD_SPACE.test(text.split('\n')[line - 1] ?? '') ? ODD_SPACE_HINT : '';
    return `${file}, line ${line}: ${message}${hint}`;
  }

  const [broken] = [...document.errors, ...document.warnings];
  if (broken) throw new RirekiError('config', at(broken.pos[0], syntaxFault(broken)));

  const unset: Unset[] = [];
  const content = contentOf(document, file);
  const config = resolved(content, [], dirname(file), unset) ?? content;
  const problems = configProblems(config)
    .filter(({ path, isUnknown }) => isUnknown || !unset.some((setting) => setting.path.join() === path.join()))
    .map(({ path, message }) => ({ offset: offsetOf(document, path), message }))
    .sort((a, b) => a.offset - b.offset);
  if (problems.length > 0) {
    throw new RirekiError('config', problems.map(({ offset, message }) => at(offset, message)).join('\n'));
  }

  // A missing variable stops only the command that reads its setting.
  for (const { owner, path, variable } of unset) {
    const message = `${path.join('.')} needs the environment variable ${variable}, which is not set. Set it, and try again.`;
    Object.defineProperty(owner, String(path.at(-1)), {
      get() {
        throw new RirekiError('config', at(offsetOf(document, path), message));
      },
    });
  }
  return config as Config;
}
