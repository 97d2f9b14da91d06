/** The queries behind `status`. Each covers all tables at once, so their number does not grow with the tables'. */
import type { Definition } from '../../model/definition.ts';
import { instantOf } from '../../model/time.ts';
import type { NamedType } from '../../model/types.ts';
import type { Workspace } from '../../sql/engine.ts';
import { countIf, instant, micros, nullOf } from '../../sql/expressions.ts';
import { identifier, list, type Sql, sql, step, table, text } from '../../sql/fragment.ts';
import { allRows, type Cells } from '../../sql/results.ts';
import type { TableSpec } from '../../sql/schema.ts';
import { INCIDENTS } from '../../vault/log/incidents.ts';
import { LOG, logRows, withUndoTimes } from '../../vault/log/log.ts';
import { CONTACTS } from './contacts.ts';
import { millisecondsOf, type Schedule } from './schedule.ts';

/** A longer list of times is not written into a query, because engines limit a query's length. */
const MOST_LISTED_TIMES = 2000;

/** Builds an expression that gives each table's number by `table_name`, and null for any other table. */
function byTable(numbers: [name: string, value: number][]): Sql {
  if (!numbers.length) return nullOf('integer');
  const branches = numbers.map(([name, value]) => sql`when ${text(name)} then ${value}`);
  return sql`case table_name ${list(branches, ' ')} end`;
}

function emptyColumn({ name, type }: NamedType): Sql {
  return sql`${nullOf(type)} as ${identifier(name)}`;
}

export class StatusQueries {
  private readonly workspace: Workspace;
  private readonly existing: Set<string>;
  private readonly format: number;
  /**
   * This step has each load since its table was last dropped, with the time at which it was undone, if it was. An
   * amendment or an undo is no load, so neither makes a table fresh or makes up for a refusal.
   */
  private readonly loads: Sql;
  /** This step has the time when each table's refusals and gaps were last accepted. Dropping a table accepts them too. */
  private readonly acceptances: Sql;

  /** `existing` names those of our own tables that this database has. The others read as empty. */
  constructor(workspace: Workspace, definitions: Definition[], existing: Set<string>, format: number) {
    this.format = format;
    this.workspace = workspace;
    this.existing = existing;
    const generations = byTable(definitions.map(({ name, generation }) => [name, generation]));
    this.loads = step(
      'loads',
      sql`select table_name, load_id, load_time, as_of, source, coverage, undone_at
          from ${withUndoTimes(this.rowsOf(LOG))} as entries where action = 'load' and generation = ${generations}`,
    );
    this.acceptances = step(
      'acceptances',
      sql`select table_name, max(accepted_at) as accepted_at
          from (
            select table_name, recorded_at as accepted_at from ${this.rowsOf(INCIDENTS)} as incidents where action = 'accepted'
            union all
            select table_name, load_time from ${this.rowsOf(LOG)} as entries where action = 'drop'
          ) as both_kinds
          group by table_name`,
    );
  }

  private rowsOf(spec: TableSpec): Sql {
    if (!this.existing.has(spec.name)) return sql`(select ${list(spec.columns.map(emptyColumn))} limit 0)`;
    return spec === LOG ? step('log_rows', sql`select * from ${logRows(this.format)}`) : table(spec.name);
  }

  /**
   * Returns one row for each table, with its last load, its newest as-of, and the range of as-ofs that it had when its gaps were
   * accepted. Changes that carry their own times have no as-of, so their load time stands in for it.
   */
  summaries(): Promise<Cells[]> {
    const stoodThen = sql`loads.load_time <= accepted_at and (undone_at is null or undone_at > accepted_at)`;
    return allRows(
      this.workspace,
      sql`select loads.table_name,
            max(case when undone_at is null then load_time end) as last_load,
            max(case when undone_at is null then coalesce(as_of, load_time) end) as newest,
            max(accepted_at) as accepted_at,
            min(case when ${stoodThen} then as_of end) as accepted_from,
            max(case when ${stoodThen} then as_of end) as accepted_to,
            ${countIf(sql`${stoodThen} and undone_at is not null`)} as undone_since
          from ${this.loads} as loads left join ${this.acceptances} as accepted on accepted.table_name = loads.table_name
          group by loads.table_name`,
    );
  }

  contacts(): Promise<Cells[]> {
    return allRows(
      this.workspace,
      sql`select table_name, max(contacted_at) as contacted_at from ${table(CONTACTS.name)} group by table_name`,
    );
  }

  /** Returns the as-ofs that were there when gaps were accepted and have been undone since. A gap around one is a new gap. */
  undoneSinceAcceptance(): Promise<Cells[]> {
    return allRows(
      this.workspace,
      sql`select loads.table_name, as_of
          from ${this.loads} as loads join ${this.acceptances} as accepted on accepted.table_name = loads.table_name
          where as_of is not null and load_time <= accepted_at and undone_at > accepted_at`,
    );
  }

  /**
   * Returns the consecutive as-ofs that may have a gap between them, oldest first. SQL cannot evaluate a cron expression,
   * so it only picks the long intervals. Tables that are loaded together have the same ones, and each is therefore judged
   * once for each schedule, before the tables that have a gap are fetched.
   */
  async longIntervals(schedules: Map<string, Schedule>): Promise<Cells[]> {
    const [tables, distinct] = [[...schedules], [...new Set(schedules.values())]];
    const shortest = byTable(tables.map(([name, schedule]) => [name, Math.floor(schedule.shortestInterval / 1000)]));
    const scheduleNumber = byTable(tables.map(([name, schedule]) => [name, distinct.indexOf(schedule)]));
    const neighbours = step(
      'neighbours',
      sql`select table_name, as_of, lag(as_of) over (partition by table_name order by as_of) as previous
          from ${this.loads} as loads
          where undone_at is null and as_of is not null and table_name in (${list(tables.map(([name]) => text(name)))})`,
    );
    const long = step(
      'long_intervals',
      sql`select * from ${neighbours} as neighbours where (${micros(sql`as_of`)} - ${micros(sql`previous`)}) / 1000000 >= ${shortest}`,
    );
    const shared = await allRows(
      this.workspace,
      sql`select distinct ${scheduleNumber} as schedule_number, previous, as_of from ${long} as intervals`,
    );
    const ends = shared.flatMap(({ schedule_number, previous, as_of }) => {
      const missing = distinct[Number(schedule_number)]?.firstMissing(millisecondsOf(previous), millisecondsOf(as_of));
      return missing === undefined ? [] : [instant(instantOf(String(as_of)))];
    });
    if (!ends.length) return [];
    const isEnd = ends.length > MOST_LISTED_TIMES ? sql`true` : sql`as_of in (${list(ends)})`;
    return allRows(
      this.workspace,
      sql`select table_name, previous, as_of from ${long} as intervals where ${isEnd} order by as_of`,
    );
  }

  /**
   * Returns the refusals and failures that no later load has made up for and nobody has accepted, oldest first. A file that every
   * run refuses again counts once, and stays accepted for as long as its content is the same.
   */
  openIncidents(): Promise<Cells[]> {
    const incidents = step(
      'incidents',
      sql`select table_name, action, source, as_of, code, resolved_by, max(recorded_at) as last_at,
            case when fingerprint is null then max(recorded_at) else min(recorded_at) end as counts_from
          from ${this.rowsOf(INCIDENTS)} as recorded where action <> 'accepted'
          group by table_name, action, source, as_of, code, resolved_by, fingerprint`,
    );
    const lastLoadBy = (columns: Sql) =>
      sql`(select ${columns}, max(load_time) as load_time from ${this.loads} as loads where undone_at is null group by ${columns})`;
    return allRows(
      this.workspace,
      sql`select i.table_name, i.action, i.source, i.as_of, i.code, max(i.last_at) as last_at
          from ${incidents} as i
          left join ${this.acceptances} as accepted on accepted.table_name = i.table_name
          left join ${lastLoadBy(sql`table_name`)} as any_load on any_load.table_name = i.table_name
          left join ${lastLoadBy(sql`table_name, as_of`)} as same_as_of
            on same_as_of.table_name = i.table_name and same_as_of.as_of = i.as_of
          left join ${lastLoadBy(sql`table_name, source`)} as same_source
            on same_source.table_name = i.table_name and same_source.source = i.source
          left join ${lastLoadBy(sql`table_name, as_of, source`)} as same_part
            on same_part.table_name = i.table_name and same_part.as_of = i.as_of and same_part.source = i.source
          left join ${lastLoadBy(sql`table_name, as_of, coverage`)} as whole
            on whole.table_name = i.table_name and whole.as_of = i.as_of and whole.coverage = 'all'
          where coalesce(i.counts_from > accepted.accepted_at, true)
            and coalesce(i.last_at > whole.load_time, true)
            and coalesce(i.last_at > case i.resolved_by
              when 'as_of' then same_as_of.load_time when 'source' then same_source.load_time
              when 'as_of_and_source' then same_part.load_time else any_load.load_time end, true)
          group by i.table_name, i.action, i.source, i.as_of, i.code
          order by last_at`,
    );
  }
}
