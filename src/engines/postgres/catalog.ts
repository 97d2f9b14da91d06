import { RirekiError } from '../../model/errors.ts';
import type { NamedType } from '../../model/types.ts';
import { quoted } from '../../model/words.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { nameParts } from '../../sql/text/names.ts';
import { fits, quoteName, quoteText } from './dialect.ts';
import type { Transaction } from './transaction.ts';
import { type Field, type NativeType, resultType } from './values.ts';

export async function storedColumns(
  transaction: Transaction,
  { schema, dialect }: { schema: string; dialect: Dialect },
  tables: string[],
): Promise<Map<string, NamedType[]>> {
  const found = new Map<string, NamedType[]>();
  const names = tables
    .filter(fits)
    .map((name) => `(${quoteText(dialect.placement?.schemaOf(name, schema) ?? schema)}, ${quoteText(name)})`);
  if (!names.length) return found;
  const rows = await transaction.rows(`
    select relname, attname, atttypid, atttypmod
    from pg_class join pg_namespace on pg_namespace.oid = relnamespace join pg_attribute on attrelid = pg_class.oid
    where (nspname, relname) in (${names.join(', ')}) and attnum > 0 and not attisdropped
    order by attnum`);
  for (const [table, name, type, modifier] of rows) {
    const field = { name: String(name), dataTypeID: Number(type), dataTypeModifier: Number(modifier) };
    found.set(String(table), [...(found.get(String(table)) ?? []), { name: field.name, type: resultType(field) }]);
  }
  return found;
}

export async function nativeTypes(transaction: Transaction, fields: Field[]): Promise<NativeType[]> {
  if (!fields.length) return [];
  const asked = fields.map((field, at) => `(${at}, cast(${field.dataTypeID} as oid), ${field.dataTypeModifier})`);
  const rows = await transaction.rows(`
    select format_type(id, modifier),
      case when typcategory in ('A', 'C') or typname in ('record', '_record', 'hstore') then 'nested'
        when typtype = 'p' or typname = 'refcursor' then 'pseudo' else 'scalar' end
    from (values ${asked.join(', ')}) as asked (place, id, modifier) left join pg_type on pg_type.oid = id
    order by place`);
  return rows.map(([name, kind]) => ({ name: String(name), kind: kind as NativeType['kind'] }));
}

/** A name is tried as it is written, and then in lower case, as the server would read it without quotes. */
export async function qualifiedName(transaction: Transaction, name: string): Promise<string> {
  const written = nameParts(name).map(quoteName).join('.');
  const [asWritten, lowered] = [written, written.toLowerCase()].map((spelled) => `to_regclass(${quoteText(spelled)})`);
  const [[found, database] = []] = await transaction.rows(
    `select (pg_identify_object(cast('pg_class' as regclass), coalesce(${asWritten}, ${lowered}), 0)).identity, current_database()`,
  );
  if (found) return found;
  throw new RirekiError(
    'not_found',
    `There is no table or view ${quoted(name)} in the PostgreSQL database ${database}. ` +
      'Write it as schema.name, or name its database with --source-db.',
  );
}
