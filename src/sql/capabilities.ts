/** Everything in which the engines' behaviour differs. The rest of Rireki asks this, and never an engine's name. */
export interface Capabilities {
  /** Whether the statements of a `commit` are atomic together. */
  transactions: boolean;
  /** Whether an `alter` is atomic together with the `commit` after it. */
  transactionalSchema: boolean;
  /** Whether a workspace sees one state of the database, whatever is committed beside it. */
  snapshots: boolean;

  /** Whether it can use a hash join for `is not distinct from`. */
  joinsOnNulls: boolean;
  /** Whether it has `asof left join`. */
  hasAsOfJoin: boolean;
  /** Whether it has `delete … using`, and plans that better than `exists`. */
  deletesByJoin?: boolean;
  /** Whether a table must be patched by one `merge`, because no transaction holds several statements together. */
  patchesByMerge?: boolean;
  /**
   * Whether a load's cost lies in how often it scans a table, and even a delete of one row is a scan. A load then
   * counts while it compares, and leaves the deletion of superseded rows in `latest_*` to a later load.
   */
  paysForScans?: boolean;
  /** How many seconds `follow` leaves between loads by default, where each load is billed or leaves files behind. */
  secondsBetweenLoads?: number;
  /** Whether it stores a `with` query that is read twice, unless told not to. That would keep filters from reaching it. */
  materializesRepeatedSteps?: boolean;
  /** How many steps with windows it can plan quickly, when each reads the one before. A longer run is materialized in parts. */
  maxStackedWindows?: number;
  /** The number of columns from which it derives a history faster with them packed in lists, written `[a, b]`. */
  packsFrom?: number;
  /** Whether it plans a `with` query again for each use, and refuses a plan that grows too large. */
  limitsPlans?: boolean;
  /** The most columns that a history may keep, where the engine's limit on a query's columns sets one. */
  maxTrackedColumns?: number;
  /** The name of a hidden column that numbers a table's rows, where that is faster than a window or an index. */
  rowAddress?: string;
}
