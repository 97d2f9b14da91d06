/** Splits inputs that hold a full copy of the table for each date into one delivery for each date. */
import { findHeader, settingsOf } from '../../model/headers.ts';
import type { Refusal } from '../../model/results/summary.ts';
import { deletedName, isAmong, roleOf } from '../../model/roles.ts';
import { listOf, type TableSettings } from '../../model/settings.ts';
import { type Dating, datedCopies } from '../../sources/dated.ts';
import type { Delivery, Input } from '../../sources/delivery.ts';
import type { Workspace } from '../../sql/engine.ts';
import { earlierLoads } from '../../vault/log/earlier-loads.ts';
import type { LoadOptions } from '../options.ts';
import type { Session } from '../session.ts';
import { recordRefusal } from '../status/record.ts';
import { IF_RENAMED, noSuchColumn } from './columns.ts';
import type { LoadRequest } from './many.ts';
import { readingFor, settingsFor } from './one.ts';
import { about, isRefusal } from './outcomes.ts';
import { alreadyLoaded, timingOf } from './timing.ts';

/** The column that dates the rows. It is not used if an as-of is given, or if the rows are changes with their own times. */
export function asOfColumn(
  settings: TableSettings,
  { asOf, delivery = settings.delivery }: LoadOptions,
): string | undefined {
  const isTimed = delivery === 'changes' && settings.time !== undefined;
  return asOf === undefined && !isTimed ? (settings.as_of ?? settings.source?.as_of) : undefined;
}

function datingOf({ headers }: Delivery, column: string, settings: TableSettings): Dating | undefined {
  const header = findHeader(headers, column, { settings, known: [] });
  if (header === undefined) return undefined;
  const own = settingsOf(settings, column);
  const special = [settings.time, settings.sequence, deletedName(settings)].flatMap(listOf);
  const isRead = (name: string) => roleOf(settings, name) !== undefined || isAmong(settings, name, special);
  return {
    header,
    text: { date_format: own.date_format ?? settings.date_format, time_unit: own.time_unit ?? settings.time_unit },
    content: headers.flatMap((name, at) => (isRead(name) ? [at] : [])),
  };
}

/** One input's dated copies. If the as-of column is only remembered and the input lacks it, it is an ordinary delivery. */
async function split(
  session: Session,
  request: LoadRequest,
  settings: TableSettings,
  input: Input,
  scratch: Workspace,
) {
  const column = String(asOfColumn(settings, request.options));
  async function readIn(workspace: Workspace): Promise<Input[]> {
    const whole = await input.open(readingFor(session, workspace, settings));
    const dating = datingOf(whole, column, settings);
    if (dating) {
      const copies = await datedCopies(input, whole, dating);
      if (!copies.length) session.notice(`${input.name}: it has no rows, so there is no extract to load.`);
      return copies;
    }
    if (!asOfColumn(request.given, request.options)) return [input];
    throw noSuchColumn(whole.headers, column, 'which is named as the as-of column', `${IF_RENAMED}, or give --as-of.`);
  }
  return input.filtered ? session.read(readIn) : readIn(scratch);
}

/** Exports that overlap hold the same copy twice. One of each is kept: the first that would be loaded, if any would. */
async function withoutRepeats(copies: Input[], isSkipped: (copy: Input) => Promise<unknown>): Promise<Input[]> {
  const kept = new Map<unknown, Input>();
  for (const copy of copies) {
    const identity = copy.asOf && copy.fingerprint ? `${copy.asOf.time} ${await copy.fingerprint()}` : copy;
    const twin = kept.get(identity);
    if (!twin || ((await isSkipped(twin)) && !(await isSkipped(copy)))) kept.set(identity, copy);
  }
  return [...kept.values()];
}

/** The copies of all the inputs, which can be loaded while `scratch` is open, and the inputs that could not be read. */
export async function splitIntoCopies(
  session: Session,
  request: LoadRequest,
  scratch: Workspace,
): Promise<{ copies: Input[]; refusals: Refusal[] }> {
  const { name, given, inputs, options } = request;
  const { settings, loads } = await session.read(async (workspace, catalog) => {
    const stored = catalog.find(name);
    const settings = settingsFor(catalog, name, given, options);
    return { settings, loads: stored && inputs.length > 1 ? await earlierLoads(workspace, stored) : [] };
  });
  const copies: Input[] = [];
  const refusals: Refusal[] = [];
  for (const input of inputs) {
    try {
      copies.push(...(await split(session, request, settings, input, scratch)));
    } catch (cause) {
      const error = about(input, cause);
      if (!isRefusal(error)) throw error;
      await recordRefusal(session, { name, given, input, options, error });
      refusals.push({ table: name, source: input.name, status: 'refused', error });
    }
  }
  const isSkipped = (copy: Input) => alreadyLoaded(copy, timingOf(copy, settings, options), options, () => loads);
  return { copies: await withoutRepeats(copies, isSkipped), refusals };
}
