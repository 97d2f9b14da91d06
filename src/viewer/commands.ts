import { basename, resolve } from 'node:path';

const ENGINES: Record<string, string> = { postgres: 'PostgreSQL', bigquery: 'BigQuery', trino: 'Trino' };
const isUrl = (database: string) => database.includes('://');

/** One word for a POSIX shell. Control characters are spelled out, since a terminal would act on them when pasted. */
export function shellWord(word: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  if (!/[^\P{Cc}\n]/u.test(word)) return `'${word.replaceAll("'", `'\\''`)}'`;
  const spelled = (character: string) => Buffer.from(character).toString('hex').replace(/../g, '\\x$&');
  return `$'${word.replace(/[\p{Cc}'\\]/gu, spelled)}'`;
}

/** A flag and its value, if it has one. After `=`, a value cannot pass for another flag. */
export function flag(name: string, value: string | undefined): string[] {
  if (value === undefined) return [];
  return value.startsWith('-') ? [`--${name}=${value}`] : [`--${name}`, value];
}

/** The database and the config file with which the viewer was started. A database that the config names is left out. */
export interface Whereabouts {
  db?: string;
  config?: string;
}

/** It errs on the side of caution: a colon anywhere before an @, or a parameter whose name is suspect or is escaped. */
const MAY_HOLD_SECRET = /:\/\/.*:.*@|[?&;][^=&]*(?:pass|pwd|token|secret|key|cred|sig|%)[^=&]*=/is;
/** Stands for a URL that must not reach the page. Bash asks for it, unless the variable is set. */
const ASKED_FOR = `"\${RIREKI_DB:-$(read -rsp 'Database URL: ' url && printf %s "$url")}"`;

/** The flags that make a command find the viewer's database from any folder and any shell. */
function whereaboutsFlags({ db, config }: Whereabouts): string[] {
  const configFlag = flag('config', config && resolve(config)).map(shellWord);
  if (db && isUrl(db) && MAY_HOLD_SECRET.test(db)) return [...configFlag, '--db', ASKED_FOR];
  return [...configFlag, ...flag('db', db && (isUrl(db) ? db : resolve(db))).map(shellWord)];
}

export function commandLine(words: string[], whereabouts: Whereabouts): string {
  return ['rireki', ...words.map(shellWord), ...whereaboutsFlags(whereabouts)].join(' ');
}

/** The query goes to the command's input, because one argument may hold only 128 KB. */
export function sqlCommandLine(query: string, whereabouts: Whereabouts): string {
  return `${commandLine(['sql', '-'], whereabouts)} <<< ${shellWord(query)}`;
}

export function databaseLabel(database: string): string {
  if (!isUrl(database)) return basename(database);
  return Object.entries(ENGINES).find(([scheme]) => database.toLowerCase().startsWith(scheme))?.[1] ?? 'Server';
}
