/** Writes 1234 as 1,234. `toLocaleString` would load the locale data, which slows every command. */
export function grouped(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** "1 row", "1,234 rows". */
export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${grouped(count)} ${count === 1 ? noun : plural}`;
}

/** A user's value in a message: quoted, and cut if long. */
export function quoted(value: string): string {
  return JSON.stringify(value.length > 80 ? `${value.slice(0, 79)}…` : value);
}

/** The flag that declares a column's type, quoted where a shell would need it: `--column price=float`. */
export function declaring(column: string, type: string): string {
  const setting = `${column}=${type}`;
  return `--column ${/^[\p{L}\p{N}_=]+$/u.test(setting) ? setting : JSON.stringify(setting)}`;
}
