import { maskCause, withoutPasswords, withoutSecrets } from './secrets.ts';

export type ErrorCode =
  /** A wrong call or flag. */
  | 'usage'
  /** A setting that is unknown or has a wrong value. */
  | 'config'
  /** A file, table, load or column that does not exist. */
  | 'not_found'
  /** A delivery that cannot be read, or can be read in two ways. */
  | 'bad_input'
  /** A value that its column's type cannot hold. */
  | 'bad_value'
  /** Rows of one delivery that give one key different values for the same time. */
  | 'conflict'
  /** A definition that contradicts what is stored. */
  | 'definition'
  /** A delivery that looks like a mistake; `force` takes it anyway. */
  | 'guard'
  /** Input past a stated limit. */
  | 'limit'
  /** A database that cannot be opened or reached. */
  | 'connection'
  /** A database or table that another process has locked. */
  | 'busy'
  /** A statement that the database refused. */
  | 'database'
  /** Storage written by a newer release. */
  | 'format'
  | 'cancelled';

/** Where a fault lies, as far as that is known. */
export interface ErrorPlace {
  table?: string;
  column?: string;
  /** The key's values as text, by column name. */
  key?: Record<string, string | null>;
  /** The line of the input file, counting from 1. */
  line?: number;
}

/** Every message about a place in a text file starts with `FILE, line N`. */
const LINE = /^[^\n"]*?, line (\d+)[:,]/;

/** The error that Rireki throws for every failure. The message names the cause, the place and the remedy; programs should read `code`. */
export class RirekiError extends Error implements ErrorPlace {
  override readonly name = 'RirekiError';
  readonly code: ErrorCode;
  declare table?: string;
  declare column?: string;
  declare key?: Record<string, string | null>;
  declare line?: number;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions & ErrorPlace) {
    // A database's message may quote the user's query, with its variables filled in.
    super(code === 'database' ? withoutSecrets(message) : withoutPasswords(message), options);
    maskCause(options?.cause);
    this.code = code;
    const line = Number(LINE.exec(message)?.[1]) || undefined;
    const place: ErrorPlace = { line, ...placeOf(options?.cause), ...options };
    for (const part of ['table', 'column', 'key', 'line'] as const) {
      if (place[part] !== undefined) Object.assign(this, { [part]: place[part] });
    }
  }
}

/**
 * An error that only adds words to another keeps that one's place. This stands outside the class, because the bundler
 * renames a class that mentions itself, and stack traces would show that name.
 */
function placeOf(cause: unknown): ErrorPlace | undefined {
  return cause instanceof RirekiError ? cause : undefined;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Returns a value that the surrounding code guarantees to be there, and throws if a bug has left it out. */
export function required<T>(value: T | null | undefined, what: string): T {
  if (value === null || value === undefined) throw new Error(`Rireki expected ${what}. Please report this.`);
  return value;
}
