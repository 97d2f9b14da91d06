/** Keeps secrets out of what is printed and logged. */

const MASK = '***';
/** The password in `scheme://user:password@host`. */
const IN_URL = /(:\/\/[^\s:/]*:)\S+@/g;
/** A URL's parameter, such as `?access_token=…`. */
const IN_PARAMETER = /([?&][\w-]*(?:password|token|secret|signature)=)[^\s&'"]+/gi;
/** A setting of a libpq or ODBC connection string, such as `password='a b'` or `Pwd={a;b};`. */
const IN_KEYWORD = /((?:password|\bpwd)\s*=\s*)(?:'(?:[^'\\]|\\.)*'|"[^"]*"|\{[^}]*\}|[^\s&]+)/gi;

/** A shorter value, such as the 10 of `limit ${N}`, would be found all over a text. */
const SHORTEST_HIDDEN_VALUE = 4;

/** These hold for the whole process, as the environment that they come from does. */
const writtenSettings = new Map<string, string>();
const variableValues = new Map<string, string>();

export function withoutPasswords(text: string): string {
  return text.replace(IN_URL, `$1${MASK}@`).replace(IN_KEYWORD, `$1${MASK}`).replace(IN_PARAMETER, `$1${MASK}`);
}

/** Records that the setting `written` became `expanded`. `values` has the value of each variable, by its name. */
export function rememberExpansion(written: string, expanded: string, values: Map<string, string>): void {
  writtenSettings.set(expanded, written);
  for (const [name, value] of values) {
    if (value.length >= SHORTEST_HIDDEN_VALUE) variableValues.set(value, `\${${name}}`);
  }
}

/** A setting as the config file has it, before its variables were filled in. */
export function beforeExpansion(setting: string): string {
  return writtenSettings.get(setting) ?? setting;
}

/** Puts `${NAME}` back in place of each value that a variable gave. */
export function withVariables(text: string): string {
  const longestFirst = [...writtenSettings, ...variableValues].sort(([a], [b]) => b.length - a.length);
  return longestFirst.reduce((result, [value, written]) => {
    const wholeWords = new RegExp(`(?<![A-Za-z\\d])${value.replace(/\W/g, '\\$&')}(?![A-Za-z\\d])`, 'gi');
    return result.replace(wholeWords, () => written);
  }, text);
}

/** For a database's own message, which may quote both passwords and the values of variables. */
export function withoutSecrets(text: string): string {
  return withoutPasswords(withVariables(text));
}

/** Masks another library's error in place, because printing an error also prints its cause. */
export function maskCause(cause: unknown): void {
  if (!(cause instanceof Error)) return;
  for (const name of ['stack', 'message', 'detail', 'hint', 'path', 'input']) {
    const value: unknown = Reflect.get(cause, name);
    if (typeof value === 'string') Reflect.set(cause, name, withoutSecrets(value));
  }
}

const CONNECTION_STRINGS = [
  /:\/\//,
  /^\s*(?:jdbc|odbc|postgres(?:ql)?|mysql|trino|bigquery|md|motherduck):/i,
  // Go's form: user:password@tcp(host)/database.
  /^[^\s:/\\]+:[^\s\\]*@/,
  /(?:^|[\s;])(?:host|hostaddr|dbname|user|service|server|data source|dsn|driver|uid)\s*=(?!.*\.duckdb$)/i,
  /(?:password|\bpwd)\s*=/i,
];

/** Whether a database's name is some kind of connection string, and so not the path of a file. */
export function isConnectionString(database: string): boolean {
  return CONNECTION_STRINGS.some((pattern) => pattern.test(database));
}
