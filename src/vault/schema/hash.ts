import { type Definition, keyOf } from '../../model/definition.ts';
import type { StoredType } from '../../model/types.ts';
import { asText, md5 } from '../../sql/expressions.ts';
import { list, type Sql, sql, text } from '../../sql/fragment.ts';
import { slot } from './satellites.ts';

export interface KeyPart {
  value: Sql;
  type: StoredType;
}

/** The parts joined by `|`, with `\` and `|` escaped and null as `\N`, so that no two keys read the same. */
export function keyText(parts: readonly KeyPart[]): Sql {
  const written = parts.map(({ value, type }) => {
    const plain = asText(value, type);
    const escaped = sql`replace(replace(${plain}, ${text('\\')}, ${text('\\\\')}), '|', ${text('\\|')})`;
    return sql`coalesce(${type === 'text' ? escaped : plain}, ${text('\\N')})`;
  });
  return list(written, " || '|' || ");
}

export function hashOf(parts: readonly KeyPart[]): Sql {
  return md5(keyText(parts));
}

export function keyParts(definition: Definition, prefix = ''): KeyPart[] {
  return keyOf(definition).map((column) => ({ value: slot(column, prefix), type: column.type }));
}

/** The hash key of a row that has the key's slots. */
export function hashKey(definition: Definition, prefix = ''): Sql {
  return hashOf(keyParts(definition, prefix));
}
