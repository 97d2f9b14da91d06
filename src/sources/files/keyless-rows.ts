/** With the `rejects` setting, rows that have no key are set aside instead of stopping the load. */
import { createReadStream, createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { messageOf, RirekiError, required } from '../../model/errors.ts';
import { findHeader, settingsOf } from '../../model/headers.ts';
import { keyNames } from '../../model/roles.ts';
import type { TableSettings } from '../../model/settings.ts';
import { counted } from '../../model/words.ts';
import { identifier, list, type Sql, sql, text } from '../../sql/fragment.ts';
import { oneRow } from '../../sql/results.ts';
import type { Delivery, Reading } from '../delivery.ts';
import { trimmed } from '../typing/patterns.ts';
import { columnValue, type Relation } from '../typing/relation.ts';

/** True of a row in which every key column is empty. Undefined if a key column is missing, which the load refuses. */
function lacksKey({ columns }: Relation, settings: TableSettings): Sql | undefined {
  const headers = columns.map(({ name }) => name);
  const key = keyNames(settings);
  const conditions = key.flatMap((name) => {
    const column = columns[findHeader(headers, name, { settings, known: key }) ?? -1];
    if (!column) return [];
    const nulls = column.type === 'text' ? (settingsOf(settings, name).null_values ?? settings.null_values ?? []) : [];
    const value = trimmed(sql`cast(${columnValue(column)} as varchar)`);
    return [sql`coalesce(${value}, '') in (${list(['', ...nulls].map(text))})`];
  });
  return key.length && conditions.length === key.length ? list(conditions, ' and ') : undefined;
}

/** Appends rows in a form that can be mended and loaded: JSON Lines if the file is named so, and otherwise CSV. */
async function append({ home, columns }: Relation, rows: Sql, path: string): Promise<void> {
  const scratch = required(home.scratch, 'rows in the embedded engine');
  const isJson = /\.(jsonl?|ndjson)$/i.test(path);
  const selected = columns.map((column) => {
    const json = column.asJson ?? (column.type === 'json' ? columnValue(column) : undefined);
    return sql`${isJson && json ? sql`cast(${json} as json)` : columnValue(column)} as ${identifier(column.name)}`;
  });
  const copy = await scratch.temporaryFile('rejects');
  await scratch.execute(
    sql`copy (select ${list(selected)} from (${rows}) as keyless) to ${text(copy)} (${isJson ? sql`format json` : sql`format csv, header`})`,
  );
  await pipeline(createReadStream(copy), createWriteStream(path, { flags: 'a', flush: true })).catch((cause) => {
    throw new RirekiError('config', `Cannot write the rejects file: ${messageOf(cause)}. Name another.`, { cause });
  });
}

/** The rows are removed before their values are typed, so that a word in a row of totals does not stop the load. */
export async function withoutKeylessRows(
  relation: Relation,
  reading: Reading,
): Promise<{ rows: Sql } & Pick<Delivery, 'saveRejects'>> {
  const path = reading.settings.rejects;
  const isKeyless = path && lacksKey(relation, reading.settings);
  if (!path || !isKeyless) return { rows: relation.rows };
  const keyless = sql`select * from (${relation.rows}) as delivered where ${isKeyless}`;
  const count = Number((await oneRow(relation.home, sql`select count(*) as total from (${keyless}) as keyless`)).total);
  let isSaved = false;
  return {
    rows: sql`select * from (${relation.rows}) as delivered where not (${isKeyless})`,
    async saveRejects({ dryRun }) {
      // Each of a file's dated copies is a load of its own, and asks again.
      if (!count || isSaved) return;
      if (!dryRun) await append(relation, keyless, path);
      isSaved = true;
      reading.notice(
        `${relation.name}: ${counted(count, 'row')} without a key ${dryRun ? 'would be ' : ''}set aside in ${path}.`,
      );
    },
  };
}
