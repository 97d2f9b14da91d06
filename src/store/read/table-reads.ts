/** The reads of one table. */
import { type Definition, keyOf } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { periodEnds } from '../../model/periods.ts';
import { type Instant, parseTime } from '../../model/time.ts';
import { changes, changesSince } from '../../queries/changes.ts';
import { diff } from '../../queries/diff.ts';
import { beliefHistory, history, statementHistory } from '../../queries/history.ts';
import { hasKey, type KeyValue } from '../../queries/keys.ts';
import type { Report } from '../../queries/report.ts';
import { restated } from '../../queries/restated.ts';
import { show, showEvery } from '../../queries/show.ts';
import type { TableAsKnown } from '../../queries/table-as-known.ts';
import { meetingCondition } from '../../queries/where.ts';
import { timeOfLoad } from '../../vault/log/log.ts';
import { cancellableSource } from '../cancellation.ts';
import type { Source } from '../options.ts';
import type {
  BeliefColumns,
  CellChangeColumns,
  ChangeColumns,
  IfTyped,
  KeyOf,
  Row,
  Validity,
  With,
} from '../row-types.ts';
import type { Session } from '../session.ts';
import { optionalTime, timeWindow } from './clock.ts';
import type { ReadContext } from './context.ts';
import { planRate } from './events/rate.ts';
import { exactKey } from './exact-key.ts';
import { BEFORE_ANY_LOAD, knowledgeAt, knownTable, materializer, refuseReversed } from './known-at.ts';
import { planTableLog } from './log.ts';
import type {
  ChangesOptions,
  DiffOptions,
  GetOptions,
  HistoryOptions,
  RateOptions,
  RestatedOptions,
  ShowOptions,
  SinceOptions,
  TableReadOptions,
} from './options.ts';
import { type Rows, rowsOf } from './rows.ts';

/** `diff` and `restated` show the key's columns, and no others of the table's. */
type KeyColumns<T> = IfTyped<T, Partial<T>, Row>;

/** `T` is a row as the history keeps it, and `Stamp` is how times are given. */
export interface TableReads<T = Row, Stamp = string> {
  /** One key's row at a time, or undefined if the key was absent then. */
  get(key: KeyOf<T>, options?: GetOptions): Promise<T | undefined>;
  /** Every version that was ever believed. */
  history(options: HistoryOptions<T> & { beliefs: true }): Rows<With<T, BeliefColumns<Stamp>>>;
  /** Every stored statement. A statement that the key is absent has nulls for its values. */
  history(options: HistoryOptions<T> & { statements: true }): Rows;
  /** The versions, by key and time. */
  history(options?: HistoryOptions<T>): Rows<With<T, Validity<Stamp>>>;
  /** The table at the end of each period, by period and key. */
  show(options: ShowOptions<T> & Required<Pick<ShowOptions, 'every'>>): Rows<With<T, { period_end: Stamp }>>;
  /** The table as it was, by key. */
  show(options?: ShowOptions<T>): Rows<T>;
  /** Every start, change and end of a version, by time and then key. */
  changes(options?: ChangesOptions<T>): Rows<With<T, ChangeColumns<T, Stamp>>>;
  /** What was added, changed and removed between two times. */
  diff(options: DiffOptions): Rows<With<KeyColumns<T>, CellChangeColumns<T>>>;
  /** What later loads changed about the times that were already covered. */
  restated(options: RestatedOptions): Rows<With<KeyColumns<T>, CellChangeColumns<T> & Validity<Stamp> & Row>>;
  /** For each version, the number of its events and their rate. */
  rate(events: Source, options: RateOptions): Rows<With<T, Validity<Stamp> & Row>>;
  /** This table's log, oldest entry first. */
  log(options?: TableReadOptions): Rows;
}

type TablePlanner<Options> = (known: TableAsKnown, options: Options, context: ReadContext) => Report | Promise<Report>;

const planHistory: TablePlanner<HistoryOptions> = (known, { key, beliefs, statements }, context) => {
  if (beliefs && statements) throw new RirekiError('usage', 'Give --beliefs or --statements, not both.');
  if (beliefs) return beliefHistory(known, key, materializer(context));
  return (statements ? statementHistory : history)(known, key);
};

const planShow: TablePlanner<ShowOptions> = (known, { at, every, from, to, ...options }) => {
  const zone = known.definition.timezone;
  const keys = hasKey(known.definition, options.key);
  const effectiveOn = optionalTime(options.effectiveOn, zone, '--effective-on');
  if (!every) {
    if ((from ?? to) === undefined) return show(known, optionalTime(at, zone, '--at'), effectiveOn, keys);
    throw new RirekiError(
      'usage',
      '--from and --to choose the periods of --every. Add it, or name one time with --at.',
    );
  }
  if (at !== undefined || from === undefined || to === undefined) {
    throw new RirekiError('usage', '--every needs both --from and --to, and cannot be combined with --at.');
  }
  const [first, last] = [parseTime(from, zone, '--from'), parseTime(to, zone, '--to')];
  if (last < first) throw new RirekiError('usage', '--to must not be before --from.');
  return showEvery(known, periodEnds(every, first, last, zone), effectiveOn, keys);
};

const planDiff: TablePlanner<DiffOptions> = (known, options, { session }) => {
  const zone = known.definition.timezone;
  const [from, to] = [parseTime(options.from, zone, '--from'), optionalTime(options.to, zone, '--to')];
  if (to && from > to) session.notice('--from is after --to, so this diff runs backward: "old" is the later value.');
  return diff(known, from, to, undefined, { values: options.values });
};

/** The moment that `--since` or `--since-load` names, if either is given. */
async function sinceMoment(
  { definition, knownAt }: TableAsKnown,
  { since, sinceLoad }: SinceOptions,
  context: ReadContext,
): Promise<Instant | undefined> {
  if (since === undefined && sinceLoad === undefined) return undefined;
  if (since !== undefined && sinceLoad !== undefined) {
    throw new RirekiError('usage', 'Give --since or --since-load, not both.');
  }
  const afterLoad = (load: number) => (load === 0 ? BEFORE_ANY_LOAD : timeOfLoad(context.workspace, definition, load));
  const moment =
    since === undefined
      ? await afterLoad(Number(sinceLoad))
      : (await knowledgeAt(context, [definition], since, '--since'))(definition.name);
  refuseReversed(moment, knownAt);
  return moment;
}

const planRestated: TablePlanner<RestatedOptions> = async (known, options, context) => {
  const since = await sinceMoment(known, options, context);
  if (since) return restated(known, since, materializer(context), options);
  throw new RirekiError('usage', 'Say what to compare with: give --since a time or a tag, or --since-load a number.');
};

const planChanges: TablePlanner<ChangesOptions> = async (known, options, context) => {
  const { definition } = known;
  const filter = { ...timeWindow(options, definition.timezone), keys: hasKey(definition, options.key) };
  const since = await sinceMoment(known, options, context);
  return since ? changesSince(known, since, filter, materializer(context)) : changes(known, filter);
};

function severalRows(definition: Definition): RirekiError {
  const date = keyOf(definition).at(-1)?.name;
  return new RirekiError(
    'usage',
    `${definition.name} has several rows for this key. Give its ${date} too, or pick a row with effectiveOn.`,
  );
}

export function tableReads(session: Session, name: string): TableReads {
  function read<Options extends TableReadOptions & { key?: KeyValue }>(
    planner: TablePlanner<Options>,
    options: Options,
  ): Rows {
    return rowsOf(
      session,
      async (context) => {
        const known = await knownTable(context, name, options);
        const key = await exactKey(context.workspace, context.catalog.table(name), options.key);
        const report = await planner(known, { ...options, key }, context);
        return meetingCondition(report, options.where);
      },
      options,
    );
  }
  return {
    async get(key: KeyValue, options = {}) {
      const [row, another] = await read(planShow, { ...options, key }).toArray();
      if (!another) return row;
      throw severalRows(await session.read(async (_, catalog) => catalog.table(name)));
    },
    history: (options: HistoryOptions = {}) => read(planHistory, options),
    show: (options: ShowOptions = {}) => read(planShow, options),
    changes: (options = {}) => read(planChanges, options),
    diff: (options) => read(planDiff, options),
    restated: (options) => read(planRestated, options),
    rate: (events, options) =>
      read(
        (known, _, context) => planRate(context, cancellableSource(events, options.signal), known, options),
        options,
      ),
    log: (options = {}) =>
      rowsOf(
        session,
        async (context) => meetingCondition(await planTableLog(context, name, options), options.where),
        options,
      ),
  };
}
