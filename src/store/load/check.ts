import { columnsFor } from '../../model/define.ts';
import type { HubDefinition } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import type { TableSettings } from '../../model/settings.ts';
import type { Delivery, Input } from '../../sources/delivery.ts';
import type { Workspace } from '../../sql/engine.ts';
import type { ChangeLog } from '../../vault/cdc/index.ts';
import { guardMessage, refusePastOpenEnd, refuseTooWide } from '../../vault/load/checks.ts';
import { overlapWarnings } from '../../vault/load/overlaps.ts';
import { type Plan, planLoad } from '../../vault/load/plan.ts';
import { warnings } from '../../vault/load/warnings.ts';
import type { Catalog } from '../../vault/log/catalog.ts';
import type { LogHead } from '../../vault/log/head.ts';
import { refuseTakenNames, type SchemaChangePlan } from '../../vault/operations/alter-tables.ts';
import { VaultReader } from '../../vault/rules/reader.ts';
import type { LoadOptions, Progress } from '../options.ts';
import type { Session } from '../session.ts';
import { type Selection, selectColumns, type Wanted } from './columns.ts';
import { changeFor, changeNotices, withAppearances } from './definition.ts';
import { refuseMissingColumns } from './missing-columns.ts';
import type { DeliveryTiming } from './timing.ts';

export interface InputOptions extends LoadOptions {
  /** A stream's position or a high-water mark, for the log row. It is asked for once the rows have been read. */
  position?(): string | undefined;
  /** Gives an extract a place among the changes of its instant. */
  asOfSequence?: string;
  log?: ChangeLog;
  /** For an input whose rows must first be made into timed changes. */
  selectChanges?(workspace: Workspace, wanted: Wanted, hub?: HubDefinition): Promise<Selection>;
  onStep?(step: Progress['step']): void;
  /** Sees the settings, remembered ones too, before any input is read. */
  onSettings?(settings: TableSettings): void;
}

/** One try at one delivery. An engine that finds a rival only when committing makes another. */
export interface Attempt {
  session: Session;
  catalog: Catalog;
  name: string;
  settings: TableSettings;
  input: Input;
  options: InputOptions;
  timing: DeliveryTiming;
  logHead: LogHead;
  notices: string[];
  seconds(): number;
}

export interface Checked {
  plan: Plan;
  change: SchemaChangePlan;
}

/** Types a delivery, plans its load, and refuses it if anything is wrong. Nothing is written. */
export async function planned(attempt: Attempt, workspace: Workspace, delivery: Delivery): Promise<Checked> {
  const { catalog, name, settings, timing, logHead, options, input } = attempt;
  const { kind, isTimed } = timing;
  const previous = catalog.find(name);
  const { headers } = delivery;
  const columns = columnsFor(settings, {
    stored: previous?.columns ?? [],
    headers,
    storable: workspace.dialect.storableName,
  });
  const wanted = { table: name, settings, kind, previous, columns };
  const selection = await (options.selectChanges?.(workspace, wanted, catalog.hub(settings.hub ?? name)) ??
    selectColumns(workspace, delivery, wanted));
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
      asOfSequence: options.asOfSequence,
      log: options.log,
    },
    horizon: logHead,
    hub: catalog.hub(change.next.hub),
    endOfAsOf: timing.endOfAsOf ?? asOf,
  });
  refuseMissingColumns(plan, headers);
  refusePastOpenEnd(plan);
  const doubt = options.force ? undefined : guardMessage(plan, { undated: input.kind === 'file' && !timing.asOf });
  if (doubt) throw new RirekiError('guard', doubt);
  await refuseTakenNames(workspace, change, (physical) => catalog.ownerOf(physical));
  const notices = [...changeNotices(change), ...warnings(plan), ...(await overlapWarnings(workspace, plan))];
  attempt.notices.push(...notices.map((notice) => `${input.name}: ${notice}`));
  return { plan, change: withAppearances(change, plan) };
}
