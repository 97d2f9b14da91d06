/** Reads the periods that a user corrects, from a call's arguments or from a file, and types them as the table has them. */
import { type Column, type Definition, historyNames, keyOf } from '../../model/definition.ts';
import { RirekiError, required } from '../../model/errors.ts';
import { findHeader } from '../../model/headers.ts';
import type { AmendSummary } from '../../model/results/operations.ts';
import type { TableSettings } from '../../model/settings.ts';
import { parseTime } from '../../model/time.ts';
import { type KeyValue, keyCells } from '../../queries/keys.ts';
import { broughtTo, type ColumnRequest, type Delivery, type Input } from '../../sources/delivery.ts';
import { typedInput } from '../../sources/objects.ts';
import type { Turn, Workspace } from '../../sql/engine.ts';
import { raw } from '../../sql/fragment.ts';
import type { Catalog } from '../../vault/log/catalog.ts';
import { readLogHead } from '../../vault/log/head.ts';
import { type AmendmentRows, commitAmendment, planAmendment } from '../../vault/operations/amend.ts';
import { historyChanges } from '../../vault/operations/history-changes.ts';
import { noSuchColumn, textSettingsOf } from '../load/columns.ts';
import { inputOf } from '../load/inputs.ts';
import { readingFor } from '../load/one.ts';
import { about, signed } from '../load/outcomes.ts';
import { settingsIn, writeTable } from '../locks.ts';
import type { AmendOptions, Source, Time } from '../options.ts';
import { exactKey } from '../read/exact-key.ts';
import type { Session } from '../session.ts';
import { refreshPitsAfter } from './pits.ts';

/** One key's period, `from <= t < to`, with either the values to `set` in it or `remove`. */
export interface Amendment {
  key: KeyValue;
  from: Time;
  to: Time;
  set?: Record<string, unknown>;
  remove?: boolean;
}

/** What the log gives as the source of an amendment that came from no file. It must not hold the key, which may be erased. */
const BY_HAND = 'amend';

function isAmendment(given: Amendment | Source): given is Amendment {
  return typeof given === 'object' && !(Symbol.iterator in given) && !(Symbol.asyncIterator in given);
}

function refuse(message: string): never {
  throw new RirekiError('usage', message);
}

function refuseUnsettable({ name }: Definition, column: Column): void {
  if (column.role === 'key')
    refuse(
      `${column.name} is part of the key, which an amendment cannot change. Remove the period from one key, and load the other.`,
    );
  if (column.role !== 'tracked') refuse(`${column.name} starts no version of ${name}, so it has no periods to amend.`);
}

/** One amendment as a row of the kind that a file of them has. */
function asRow(definition: Definition, { key, from, to, set = {}, remove, ...others }: Amendment): object {
  const { settings, columns, timezone } = definition;
  const [stray] = Object.keys(others);
  if (stray)
    refuse(`An amendment has key, from, to, and set or remove, but no ${stray}. Options go in the second argument.`);
  if (key === undefined || from === undefined || to === undefined)
    refuse(
      'An amendment needs --key, --from and --to. Both ends are needed, so that no source is overridden for ever by accident.',
    );
  const [keyColumns, cells] = [keyOf(definition), keyCells(definition, key)];
  if (cells.length < keyColumns.length)
    refuse(
      `The key of ${definition.name} is ${keyColumns.map(({ name }) => name).join(', ')}. Give one --key for each.`,
    );
  for (const name of Object.keys(set)) {
    const at = findHeader(
      columns.map((column) => column.name),
      name,
      { settings, known: [] },
    );
    if (at === undefined)
      throw noSuchColumn(
        columns.map((column) => column.name),
        name,
        'which --set names',
        '',
      );
    refuseUnsettable(definition, required(columns[at], 'a column'));
  }
  const names = historyNames(settings);
  return Object.fromEntries([
    ...keyColumns.map(({ name, type }, at) => [
      name,
      cells[at] && type === 'timestamptz' ? `${cells[at]}Z` : cells[at],
    ]),
    [names.valid_from, `${parseTime(from, timezone, '--from')}Z`],
    [names.valid_to, `${parseTime(to, timezone, '--to')}Z`],
    ...Object.entries(set).map(([name, value]) => [name, value === '' || value === undefined ? null : value]),
  ]);
}

/** Every header must be the key's, an end of the period or a tracked column, so that a misspelt one is not passed over. */
async function typedRows(
  workspace: Workspace,
  delivery: Delivery,
  definition: Definition,
  { settings, removes }: { settings: TableSettings; removes: boolean },
): Promise<AmendmentRows> {
  const { headers } = delivery;
  const known = definition.columns.map(({ name }) => name);
  const placeOf = (name: string, ...others: string[]) =>
    [name, ...others].map((each) => findHeader(headers, each, { settings, known })).find((at) => at !== undefined);
  const needed = (name: string, purpose: string, ...others: string[]) => {
    const header = placeOf(name, ...others);
    if (header !== undefined) return header;
    throw noSuchColumn(
      headers,
      name,
      purpose,
      'A file of amendments has the key, valid_from, valid_to and the columns to set.',
    );
  };
  const names = historyNames(settings);
  const ends = (['valid_from', 'valid_to'] as const).map((end): ColumnRequest => {
    const header = needed(names[end], "which gives each period's end", end);
    return { header, name: names[end], role: 'time', datesRows: true, text: textSettingsOf(settings, names[end]) };
  });
  const given = definition.columns.flatMap((column) => {
    const { name, historyName, role, type } = column;
    const header = role === 'key' ? needed(name, 'which is the key', historyName) : placeOf(name, historyName);
    if (header === undefined) return [];
    if (role !== 'key') refuseUnsettable(definition, column);
    const stored = type === 'unknown' ? {} : { type, declared: true };
    const request: ColumnRequest = {
      header,
      name,
      role: role === 'key' ? role : 'value',
      text: textSettingsOf(settings, name),
      ...stored,
    };
    return [request];
  });
  const stray = headers.find((_, at) => ![...ends, ...given].some(({ header }) => header === at));
  if (stray !== undefined) throw noSuchColumn(known, stray, 'which the amendments have', 'Remove it from them.');
  if (removes === given.some(({ role }) => role !== 'key'))
    refuse(
      removes
        ? 'Give values to set or --remove, not both.'
        : 'There is nothing to amend. Give values with --set, or --remove.',
    );

  const typed = await delivery.select([...ends, ...given]);
  const valueAt = (at: number) => ({
    value: raw(`delivered.c${at}`),
    type: required(typed.columns[at], 'a column').type,
  });
  return {
    rows: await broughtTo(workspace, delivery, typed),
    from: valueAt(0),
    to: valueAt(1),
    values: new Map(given.map(({ name }, at) => [name, valueAt(ends.length + at)])),
  };
}

export async function amend(
  session: Session,
  name: string,
  given: TableSettings,
  amendment: Amendment | Source,
  options: AmendOptions,
): Promise<AmendSummary> {
  const file = isAmendment(amendment) ? undefined : await inputOf(session, amendment, options);
  const removes = Boolean(options.remove || (isAmendment(amendment) && amendment.remove));

  async function tryOnce(workspace: Workspace, catalog: Catalog, turn?: Turn): Promise<AmendSummary> {
    const definition = catalog.table(name);
    // Typed values are in the plain forms, whatever the table's files look like.
    const settings = file ? settingsIn(catalog, name, given) : { history: definition.settings.history };
    const byHand = async (given: Amendment) =>
      typedInput([asRow(definition, { ...given, key: await exactKey(workspace, definition, given.key) })], BY_HAND);
    const input: Input = file ?? (await byHand(amendment as Amendment));
    const reading = readingFor(session, workspace, { ...settings, timezone: definition.timezone });
    try {
      const rows = await typedRows(workspace, await input.open(reading), definition, { settings, removes });
      const plan = await planAmendment(
        workspace,
        definition,
        rows,
        (await readLogHead(workspace, definition)).lastLoadId + 1,
      );
      const changes = await historyChanges(workspace, plan, plan.keys, plan.history);
      const summary = { table: name, loadId: null, periods: plan.periodCount, changes };
      if (!turn) return summary;
      const entry = { source: input.name, keys_changed: changes.keys, ...signed(options) };
      await refreshPitsAfter('amendment', turn, await commitAmendment(turn, catalog, plan, entry), definition.hub);
      return { ...summary, loadId: plan.loadId };
    } catch (error) {
      throw file ? about(file, error) : error;
    } finally {
      await reading.close();
      if (!file) await input.dispose?.();
    }
  }

  try {
    return await (options.dryRun
      ? session.read(tryOnce)
      : writeTable(session, name, {}, (turn, catalog) => tryOnce(turn, catalog, turn)));
  } finally {
    await file?.dispose?.();
  }
}
