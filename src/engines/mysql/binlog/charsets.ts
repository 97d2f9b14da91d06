import { required } from '../../../model/errors.ts';
import type { Cell } from '../../../model/types.ts';
import type { Connection } from '../connection.ts';

const VALUES_AT_ONCE = 1000;
const CHARACTERS_AT_ONCE = 1 << 20;

/** Has the server work out an expression for each of some values in hex, in few round trips. */
export async function evaluated(
  connection: Connection,
  values: string[],
  of: (bytes: string) => string,
): Promise<Cell[]> {
  const cells: Cell[] = [];
  while (cells.length < values.length) {
    const expressions: string[] = [];
    for (let length = 0; expressions.length < VALUES_AT_ONCE && length < CHARACTERS_AT_ONCE; ) {
      const value = values[cells.length + expressions.length];
      if (value === undefined) break;
      expressions.push(`${of(`x'${value}'`)} as v`);
      length += value.length;
    }
    cells.push(...required((await connection.run(`select ${expressions}`)).rows[0], 'a row'));
  }
  return cells;
}

/**
 * The binlog has text in each column's own character set. The server is asked what it means, since its tables differ
 * in places from every other decoder's, and a table source gives the server's reading.
 */
export class Charsets {
  private readonly connection: Connection;
  private readonly byCollation: Map<number, { name: string; isSingleByte: boolean }>;
  /** For a single-byte character set, the character of each byte. */
  private readonly alphabets = new Map<string, Cell[]>();

  private constructor(connection: Connection, rows: Cell[][]) {
    this.connection = connection;
    this.byCollation = new Map(
      rows.map(([id, name, width]) => [Number(id), { name: String(name), isSingleByte: width === '1' }]),
    );
  }

  static async of(connection: Connection): Promise<Charsets> {
    const hasSharedCollations = connection.isMariaDb && connection.version >= 101000;
    const { rows } = await connection.run(`
      select id, character_set_name, maxlen
      from information_schema.${hasSharedCollations ? 'collation_character_set_applicability' : 'collations'}
      join information_schema.character_sets using (character_set_name)`);
    return new Charsets(connection, rows);
  }

  isUtf8(collation: number): boolean {
    return /^utf8/.test(this.byCollation.get(collation)?.name ?? '');
  }

  /** Decodes values that are given in hex. */
  async decoded(collation: number, values: string[]): Promise<Cell[]> {
    if (this.isUtf8(collation)) return values.map((hex) => Buffer.from(hex, 'hex').toString());
    const { name, isSingleByte } = required(this.byCollation.get(collation), `the collation ${collation}`);
    const ask = (texts: string[]) =>
      evaluated(this.connection, texts, (bytes) => `convert(_${name} ${bytes} using utf8mb4)`);
    if (!isSingleByte) return ask(values);
    const everyByte = () => Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));
    const alphabet = this.alphabets.get(name) ?? (await ask(everyByte()));
    this.alphabets.set(name, alphabet);
    return values.map((hex) => {
      let text = '';
      for (const byte of Buffer.from(hex, 'hex')) text += alphabet[byte];
      return text;
    });
  }
}
