import type { Column, Definition } from '../model/definition.ts';
import { RirekiError } from '../model/errors.ts';
import { type Names, sameName } from '../model/settings.ts';
import { quoted } from '../model/words.ts';

/** Which column holds which part of a key, where their names differ: `{ buyer: 'user_id' }` or `'buyer=user_id'`. */
export type Pairs = Record<string, string> | Names;

/** The pairs that `--on` gives. The key column of a pair may be written as `TABLE.COLUMN`. */
export class Pairing {
  private readonly pairs: { holder: string; key: string; isUsed?: boolean }[];

  constructor(pairs: Pairs = []) {
    const isWritten = typeof pairs === 'string' || Array.isArray(pairs);
    const entries = isWritten ? [pairs].flat().map((pair) => pair.split(/=(.*)/s)) : Object.entries(pairs);
    this.pairs = entries.map(([holder, key]) => {
      if (holder && key) return { holder, key };
      throw new RirekiError('usage', `--on ${quoted(holder ?? '')} is not a pair. Write it as --on COLUMN=KEY_COLUMN.`);
    });
  }

  get holders(): string[] {
    return this.pairs.map(({ holder }) => holder);
  }

  /** The column that the user named for a part of a table's key. */
  holderOf(table: Pick<Definition, 'name'>, { name }: Column): string | undefined {
    const named = (wanted: string) => this.pairs.find(({ key }) => sameName(key, wanted));
    const pair = named(`${table.name}.${name}`) ?? named(name);
    if (pair) pair.isUsed = true;
    return pair?.holder;
  }

  /** Refuses a pair that matched no key column. Ignoring it would join on other columns than the user meant. */
  refuseUnused(keys: Column[]): void {
    const unused = this.pairs.find(({ isUsed }) => !isUsed);
    if (!unused) return;
    const names = [...new Set(keys.map(({ name }) => name))].join(', ');
    throw new RirekiError(
      'usage',
      `--on ${unused.holder}=${unused.key}: ${quoted(unused.key)} is not a key column, or is named twice. After the = put one of: ${names}.`,
    );
  }
}
