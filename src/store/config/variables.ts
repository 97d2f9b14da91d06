/** `${NAME}` or `${NAME:-default}`, where the default may itself hold variables. A doubled `$` escapes it. */
const VARIABLE = /\$(\$?)\{([A-Za-z_]\w*)(?::-((?:\$\{[^{}]*\}|\$(?!\{)|[^$}])*))?\}/g;

interface Expansion {
  text: string;
  /** What the environment gave, by variable. */
  values: Map<string, string>;
  /** The variables that have neither a value nor a default. They stay in the text as they were written. */
  missing: string[];
}

/** Fills in environment variables. As in a shell's `:-`, an empty variable counts as unset. */
export function expandVariables(written: string): Expansion {
  const values = new Map<string, string>();
  const missing: string[] = [];
  function fill(whole: string, isEscaped: string, name: string, fallback: string | undefined): string {
    if (isEscaped) return whole.slice(1);
    const value = process.env[name];
    if (value) values.set(name, value);
    else if (fallback === undefined) missing.push(name);
    return value || (fallback?.replace(VARIABLE, fill) ?? whole);
  }
  return { text: written.replace(VARIABLE, fill), values, missing };
}
