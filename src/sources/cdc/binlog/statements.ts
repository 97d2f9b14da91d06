/**
 * Decides what a statement in the binlog may have done to a table's rows. Changes of schema are logged only as
 * statements, and so is everything that a session does with `binlog_format` set to STATEMENT. In doubt, it has changed them.
 */
import type { TableName } from '../../../sql/binlog.ts';
import { allTokensOf } from '../../../sql/text/tokens.ts';

export type Effect = 'none' | 'truncates' | 'alters' | 'writes';

/** These may name a table, but never change its rows or its columns. */
const HARMLESS =
  /^(analyze|optimize|flush|grant|revoke|savepoint|rollback|xa|(create|drop) (or replace )?temporary|create (or replace )?(unique |fulltext |spatial )?index|(create|alter|drop) (or replace )?(algorithm|definer|sql|view|trigger|procedure|function|event|user|role)|set (password|default))\b/;

/** Dropping an index is not among them, since it may be the one that keeps the key unique. */
const HARMLESS_ALTERATION =
  /^(add (index|key|unique|fulltext|spatial)|(rename|alter) (index|key)|(enable|disable) keys|algorithm|lock|force|(comment|auto_increment)( =)? \S+$)/;

/** The words that come before the one table that such a statement changes. */
const BEFORE_TARGET =
  /^(truncate( table)?|alter( online)? table( if exists)?|create( or replace)? table( if not exists)?|(insert|replace)( low_priority| high_priority| delayed)?( ignore)?( into)?) /;

/** With these, ALTER TABLE moves rows or a name from one table to another. */
const MOVES = /\b(rename|exchange|convert)\b/;

export class Statement {
  /** Its keywords in lower case, with a `?` for each quoted name or value. */
  readonly outline: string;
  private readonly database: string;
  private readonly words: string[];
  private readonly isGarbled: boolean;

  /** `database` is the session's default one. The server runs what is in a comment that starts with `!`. */
  constructor(database: string, text: string) {
    const tokens = allTokensOf(text.replace(/\/\*M?!\d*(.*?)\*\//gs, ' $1 '), { backslashEscapes: true }).filter(
      ({ kind }) => kind !== 'comment',
    );
    this.database = database;
    // With ANSI_QUOTES, a name may be in double quotes.
    this.words = tokens.map(({ text }) => (/^[`"]./.test(text) ? text.slice(1, -1) : text));
    this.outline = tokens
      .map(({ kind, text }) => (kind === 'word' || kind === 'symbol' ? text.toLowerCase() : '?'))
      .join(' ');
    // The text is in its session's character set. If that is not UTF-8, only names in ASCII can be recognised.
    this.isGarbled = text.includes('\ufffd');
  }

  /** Its first words, for a message. They hold none of its values. */
  get start(): string {
    return (/^(?:(?:alter|create|drop|rename|load) )?\w+/.exec(this.outline)?.[0] ?? '').toUpperCase();
  }

  /** The table that is named from this word on. */
  private tableAt(at: number): TableName {
    const [first = '', dot, second = ''] = this.words.slice(at, at + 3);
    return dot === '.' ? { database: first, name: second } : { database: this.database, name: first };
  }

  /** The clauses of an ALTER TABLE, which are separated by the commas outside parentheses. */
  private clausesFrom(at: number): string[] {
    let text = this.outline.split(' ').slice(at).join(' ');
    for (let shorter = ''; shorter !== text; ) [shorter, text] = [text, text.replace(/ \([^()]*\)/g, '')];
    return text.split(' , ');
  }

  effectOn(table: TableName, isSame: (a: TableName, b: TableName) => boolean): Effect {
    const { outline, words } = this;
    if (HARMLESS.test(outline)) return 'none';
    const changes = /^(alter|create|drop|rename|repair|truncate)\b/.test(outline) ? 'alters' : 'writes';
    if (this.isGarbled && /[^ -~]/.test(table.database + table.name)) return changes;
    if (/^(drop|create or replace) (database|schema)\b/.test(outline))
      return words.some((database) => isSame({ ...table, database }, table)) ? changes : 'none';
    const lead = BEFORE_TARGET.exec(outline)?.[0];
    if (lead) {
      const at = lead.split(' ').length - 1;
      const isAlter = lead.startsWith('alter');
      if (isSame(this.tableAt(at), table)) {
        if (lead.startsWith('truncate')) return 'truncates';
        const clauses = isAlter ? this.clausesFrom(at + (words[at + 1] === '.' ? 3 : 1)) : [];
        return isAlter && clauses.every((clause) => HARMLESS_ALTERATION.test(clause)) ? 'none' : changes;
      }
      if (!isAlter || !MOVES.test(outline)) return 'none';
    }
    return words.some((_, at) => words[at - 1] !== '.' && isSame(this.tableAt(at), table)) ? changes : 'none';
  }
}
