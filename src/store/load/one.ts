/** One delivery, from its input to its row in the load log: open, plan, check, commit. */

import { columnsFor, zoneOf } from '../../model/defining/define.ts';
import { reviewNewColumns } from '../../model/defining/new-columns.ts';
import type { HubDefinition } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { namesOf } from '../../model/headers.ts';
import type { LoadSummary } from '../../model/results/summary.ts';
import { keyNames } from '../../model/roles.ts';
import type { TableSettings } from '../../model/settings.ts';
import type { Instant } from '../../model/time.ts';
import { checkAgainstStored, checkCoherent } from '../../model/validation/contradictions.ts';
import type { Delivery, Input, Reading } from '../../sources/delivery.ts';
import type { Turn, Workspace } from '../../sql/engine.ts';
import type { Write } from '../../sql/writes.ts';
import type { ChangeLog } from '../../vault/cdc/index.ts';
import { guardMessage, refusePastOpenEnd, refuseTooWide, warnings } from '../../vault/load/checks.ts';
import { overlapWarnings } from '../../vault/load/overlaps.ts';
import { type LoadPlan, planLoad } from '../../vault/load/plan.ts';
import { sampleOf } from '../../vault/load/sample.ts';
import { definitionAfter, derivedPatches, vaultInserts } from '../../vault/load/write.ts';
import type { Catalog } from '../../vault/log/catalog.ts';
import { earlierLoads } from '../../vault/log/earlier-loads.ts';
import { headAfterLoad, type LogHead, readLogHead } from '../../vault/log/head.ts';
import { logHeadIn, rememberLoad } from '../../vault/log/last-load.ts';
import { lastPosition, logging, timeAfter } from '../../vault/log/log.ts';
import { canMergeVersions, namesWantedBy, type SchemaChangePlan } from '../../vault/operations/alter-tables.ts';
import { applyChange, commitChange } from '../../vault/operations/apply-definition.ts';
import { VaultReader } from '../../vault/rules/reader.ts';
import { refuseTakenNames } from '../../vault/schema/names.ts';
import { settingsIn, writeTable } from '../locks.ts';
import type { LoadOptions, Progress } from '../options.ts';
import type { Session } from '../session.ts';
import { refuseMissingColumns, selectColumns, type TypedDelivery, type Wanted } from './columns.ts';
import { fingerprintOf, typedCoverage, withStatedColumns } from './covers.ts';
import { changeFor, changeNotices, withAppearances, withTimeOfRetyping } from './definition.ts';
import { estimatedCost } from './estimate.ts';
import { about, logRowOf, type Skip, shownTime, skipped, summaryOf } from './outcomes.ts';
import { alreadyLoaded, type DeliveryTiming, TIMED_CHANGES, timingOf } from './timing.ts';
import { loadUnmodified, versionFingerprint } from './unmodified.ts';

/** The user's options, and what streams and `import` add to them. */
export interface InputOptions extends LoadOptions {
  /** A stream's position or a high-water mark, for the log row. It is asked for once the rows have been read. */
  position?(): string | undefined;
  /** The sequence that orders an extract among the changes that have the same time. */
  asOfSequence?: string;
  log?: ChangeLog;
  /** Replaces `selectColumns`, for an input whose rows must first be turned into timed changes. */
  selectChanges?(workspace: Workspace, wanted: Wanted, hub?: HubDefinition): Promise<TypedDelivery>;
  /** One more check of the planned load, which `force` does not override. */
  check?(workspace: Workspace, plan: LoadPlan): Promise<void>;
  /** One more guard. It returns why the planned load looks like a mistake, if it does. */
  guard?(workspace: Workspace, plan: LoadPlan, logHead: LogHead): Promise<string | undefined>;
  onStep?(step: Progress['step']): void;
  /** Takes the place of the notice about a skipped delivery, so that many can be reported in one line. */
  onSkip?(skip: Skip): void;
  /** Sees the settings, including the remembered ones, before any input is read. */
  onSettings?(settings: TableSettings): void;
}

/** One try at one delivery. An engine that notices a concurrent writer only when it commits tries again. */
export interface Attempt {
  session: Session;
  catalog: Catalog;
  name: string;
  settings: TableSettings;
  input: Input;
  options: InputOptions;
  timing: DeliveryTiming;
  logHead: LogHead;
  /** The time since the first try began. */
  seconds(): number;
}

/** What a load would write, and the change of definition that it needs. */
interface PlannedLoad {
  plan: LoadPlan;
  change: SchemaChangePlan;
  loadTime: Instant;
}

/** Loads one delivery, all or nothing. `given` overrides the table's remembered settings. */
export async function loadInput(
  session: Session,
  name: string,
  given: TableSettings,
  input: Input,
  options: InputOptions,
): Promise<LoadSummary> {
  const started = performance.now();
  const seconds = () => Math.round(performance.now() - started) / 1000;

  /** A dry run has no `turn`, and so cannot write. */
  async function tryOnce(workspace: Workspace, catalog: Catalog, turn?: Turn) {
    const settings = settingsFor(catalog, name, given, options);
    const stored = catalog.find(name);
    const canResume = stored && options.delivery !== 'extract';
    const isPart = input.resumeFrom?.(canResume ? await lastPosition(workspace, stored) : undefined);
    const timing = options.selectChanges
      ? TIMED_CHANGES
      : { ...timingOf(input, settings, options, isPart), overlapsLast: isPart };
    const logHead = await (turn ? logHeadIn(turn, stored) : readLogHead(workspace, stored));
    // A file whose name version 0.1 read differently may be in the log under any as-of.
    const loggedAsOf = timing.former ? undefined : timing.asOf;
    const isNewest = loggedAsOf !== undefined && loggedAsOf > (logHead.lastAsOf ?? '');
    if (stored && !isNewest) {
      const earlier = await alreadyLoaded(input, timing, options, () => earlierLoads(workspace, stored, loggedAsOf));
      if (earlier) return { summary: skipped(session, stored, input, timing, earlier, options), notices: [] };
    }
    const begun: Attempt = { session, catalog, name, settings, input, options, timing, logHead, seconds };
    const version = await input.pin?.(workspace);
    const versioned = version && { ...version, given };
    const unmodified = versioned && (await loadUnmodified(versioned, begun, workspace, turn));
    if (unmodified) return { summary: unmodified, notices: [] };
    const reading = readingFor(session, workspace, settings);
    try {
      options.onStep?.('reading');
      const delivery = withStatedColumns(await input.open(reading), timing.covers, settings, reading);
      const review = reviewNewColumns(settings, stored, delivery.headers);
      const attempt = { ...begun, settings: review.settings };
      // The content is hashed while the load is planned. If both fail, the plan's error says more.
      const hashing = turn && fingerprintOf(input, timing.covers);
      hashing?.catch(() => undefined);
      const planned = await planDelivery(attempt, reading, delivery);
      const notices = [...review.notices, ...(await checkPlan(attempt, workspace, delivery, planned))];
      if (!turn) {
        await delivery.saveRejects?.({ dryRun: true });
        return { summary: await dryRunSummary(attempt, workspace, planned), notices };
      }
      const fingerprint = versioned
        ? versionFingerprint(versioned, attempt, planned.plan, planned.change.next)
        : await hashing;
      await delivery.confirmUnchanged?.();
      await delivery.saveRejects?.({ dryRun: false });
      session.signal.throwIfAborted();
      if (canMergeVersions(planned.change)) {
        // The plan rests on versions that the new types may merge. So the types change first, and the load starts again.
        await commitChange(turn, catalog, planned.change);
        return { notices: [...review.notices, ...changeNotices(planned.change)] };
      }
      return { summary: await commitLoad(attempt, turn, planned, fingerprint), notices };
    } finally {
      await reading.close();
    }
  }

  try {
    const { summary, notices } = await (options.dryRun
      ? session.read(tryOnce)
      : writeTable(session, name, given, (turn, catalog) => tryOnce(turn, catalog, turn)));
    for (const notice of notices) session.notice(`${input.name}: ${notice}`);
    if (summary) return summary;
  } catch (error) {
    throw about(input, error);
  }
  return loadInput(session, name, given, input, options);
}

/** Types the delivery, works out the table's next definition, and compares the rows with what is stored. */
async function planDelivery(attempt: Attempt, reading: Reading, delivery: Delivery): Promise<PlannedLoad> {
  const workspace = reading.target;
  const { catalog, name, settings, timing, logHead, options } = attempt;
  const { kind, isTimed } = timing;
  const previous = catalog.find(name);
  const columns = columnsFor(settings, {
    stored: previous?.columns ?? [],
    headers: delivery.headers,
    storable: workspace.dialect.storableName,
  });
  const wanted = { table: name, settings, kind, previous, columns };
  const selection = await (options.selectChanges?.(workspace, wanted, catalog.hub(settings.hub ?? name)) ??
    selectColumns(workspace, delivery, wanted));
  const covers = await typedCoverage(timing.covers, { columns: selection.columns, settings }, reading);
  const change = changeFor(attempt, selection, options.asOfSequence);
  refuseTooWide(change.next, workspace.dialect);
  const asOf = isTimed ? undefined : (timing.asOf ?? delivery.snapshotTime ?? logHead.now);
  options.onStep?.('comparing');
  const plan = await planLoad(workspace, {
    stored: new VaultReader(change.next, { previous }),
    delivered: {
      ...selection,
      columns: selection.values,
      kind,
      asOf,
      isAsOfZoneless: timing.isAsOfZoneless,
      covers,
      overlapsLast: timing.overlapsLast,
      asOfSequence: options.asOfSequence,
      log: options.log,
    },
    logHead,
    hub: catalog.hub(change.next.hub),
    endOfAsOf: timing.endOfAsOf ?? asOf,
  });
  const loadTime = timeAfter(plan.clock, logHead.lastLogged);
  const planned = withAppearances({ ...change, next: definitionAfter(plan) }, plan);
  return { plan, change: withTimeOfRetyping(planned, loadTime), loadTime };
}

/** Refuses a planned load that is wrong or, without `force`, looks like a mistake. Returns what the user should be told. */
async function checkPlan(
  { catalog, input, options, timing, logHead }: Attempt,
  workspace: Workspace,
  { headers }: Delivery,
  { plan, change }: PlannedLoad,
): Promise<string[]> {
  refuseMissingColumns(plan, headers);
  refusePastOpenEnd(plan);
  await options.check?.(workspace, plan);
  if (!options.force) {
    const undated = input.kind === 'file' && !timing.asOf;
    const doubt = guardMessage(plan, { undated }) ?? (await options.guard?.(workspace, plan, logHead));
    if (doubt) throw new RirekiError('guard', doubt);
  }
  await refuseTakenNames(workspace, catalog, namesWantedBy(change));
  return [...changeNotices(change), ...warnings(plan), ...(await overlapWarnings(workspace, plan))];
}

function vaultWrites({ logHead, input }: Attempt, { plan, change, loadTime }: PlannedLoad): Write[] {
  const stamp = { loadId: logHead.lastLoadId + 1, loadTime, source: input.name, lastRowId: logHead.lastRowId };
  const hubs = change.hubs.map(({ next }) => next);
  return vaultInserts(plan, hubs, stamp);
}

async function dryRunSummary(attempt: Attempt, workspace: Workspace, planned: PlannedLoad): Promise<LoadSummary> {
  const { plan } = planned;
  const cost = await estimatedCost(workspace, () => [
    ...vaultWrites(attempt, planned),
    ...derivedPatches(workspace, plan),
  ]);
  const sample = await sampleOf(workspace, plan);
  return {
    ...summaryOf(attempt, plan),
    sample,
    ...cost,
    ...(workspace.bytesBilled && { bytesBilled: workspace.bytesBilled() }),
  };
}

/** Applies the definition, then writes the vault's rows, the log row and the derived tables. */
async function commitLoad(
  attempt: Attempt,
  turn: Turn,
  planned: PlannedLoad,
  fingerprint?: string,
): Promise<LoadSummary> {
  const { catalog, logHead, options } = attempt;
  const { plan, change, loadTime } = planned;
  const { definition } = plan.stored;
  options.onStep?.('writing');
  // This fills a work table, so it comes first: DuckDB reads a table made in the open transaction on only one thread.
  const derived = derivedPatches(turn, plan);
  const { unwritten, catalog: next } = await applyChange(turn, catalog, change);
  const loadId = logHead.lastLoadId + 1;
  const row = { ...logRowOf(attempt, plan), action: 'load', load_id: loadId, load_time: loadTime, fingerprint };
  const log = logging(definition, { ...row, bytes_billed: turn.billedWithCommit?.() });
  await turn.commit({ vault: [...unwritten, ...vaultWrites(attempt, planned)], log, derived, logsCost: true });
  if (next === catalog) rememberLoad(turn, { catalog, table: definition.name, logHead: headAfterLoad(logHead, row) });
  return {
    ...summaryOf(attempt, plan),
    status: 'loaded',
    loadId,
    loadTime: shownTime(definition, loadTime),
    ...(turn.bytesBilled && { bytesBilled: turn.bytesBilled() }),
  };
}

/** A table's remembered settings, overridden by the given ones. Settings that contradict what is stored are refused. */
export function settingsFor(
  catalog: Catalog,
  name: string,
  given: TableSettings,
  { delivery, onSettings }: InputOptions,
): TableSettings {
  const stored = catalog.find(name);
  // Only a table's first load makes its kind of delivery the table's default.
  const own = stored || !delivery ? given : { ...given, delivery: given.delivery ?? delivery };
  const settings = settingsIn(catalog, name, own);
  checkCoherent(name, settings);
  if (stored) checkAgainstStored(stored, settings);
  onSettings?.(settings);
  return settings;
}

/** What an input needs in order to open for a table with these settings. */
export function readingFor(session: Session, workspace: Workspace, settings: TableSettings) {
  const expectedHeaders = keyNames(settings).flatMap((key) => namesOf(settings, key));
  return session.reading(workspace, { settings, expectedHeaders, timezone: zoneOf(settings) });
}
