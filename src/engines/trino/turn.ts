import { RirekiError } from '../../model/errors.ts';
import type { NamedType } from '../../model/types.ts';
import type { Turn, Writes } from '../../sql/engine.ts';
import { raw } from '../../sql/fragment.ts';
import { labelOf, type SchemaChange, type TableSpec, targetOf } from '../../sql/schema.ts';
import { rendered } from '../../sql/trace.ts';
import { statementOf, type Write } from '../../sql/writes.ts';
import { retrying } from '../../system/retry.ts';
import { ignoring, isWriteConflict } from './client.ts';
import { quoteName, quoteText, schemaName, typeName } from './dialect.ts';
import { overlapped, type Task } from './schedule.ts';
import { fenced, fencedQuery } from './statements.ts';
import { TrinoWorkspace } from './workspace.ts';

interface TurnTask extends Task {
  /** Whether it is safe to send without first checking the lease. */
  isFenced?: boolean;
}

const WRITE_ATTEMPTS = 6;

const noting = (error: RirekiError, note: string) =>
  new RirekiError(error.code, `${error.message}\n${note}`, { cause: error.cause });

const declared = ({ name, type }: NamedType) => `${quoteName(name)} ${typeName(type)}`;

/**
 * Partitions are yearly, because a writer handles at most 100 of them. The open versions still get one of their own.
 */
function layout({ partitionBy, clusterBy = [] }: TableSpec): string {
  const field = (name: string) => quoteName(name.toLowerCase());
  const properties = ['format_version = 2'];
  if (partitionBy) properties.push(`partitioning = array[${quoteText(`year(${field(partitionBy)})`)}]`);
  if (clusterBy.length) properties.push(`sorted_by = array[${clusterBy.map((name) => quoteText(field(name)))}]`);
  return `with (${properties.join(', ')})`;
}

export class TrinoTurn extends TrinoWorkspace implements Turn {
  followsUnfinished = false;

  private tasksFor(change: SchemaChange): TurnTask[] {
    const target = this.dialect.table(targetOf(change));
    switch (change.kind) {
      case 'create table': {
        const columns = change.table.columns.map(declared).join(', ');
        const text = `create table if not exists ${target} (${columns}) ${layout(change.table)}`;
        // Creating a table does no harm even if the lease has been lost.
        return [{ target, text, isFenced: true }];
      }
      case 'add columns':
        return change.columns.map((column) => ({
          target,
          text: `alter table ${target} add column ${declared(column)}`,
        }));
      case 'rewrite table': {
        const { columns } = change.table;
        const values = columns.map(({ name, type }, at) => `cast(c${at} as ${typeName(type)}) as ${quoteName(name)}`);
        const rows = `select ${values.join(', ')}
          from (${change.rows.render(this.dialect)}) as rewritten (${columns.map((_, at) => `c${at}`)})`;
        const text = `create or replace table ${target} ${layout(change.table)} as ${fencedQuery(raw(rows), this.lease.view).render(this.dialect)}`;
        return [{ target, text, isFenced: true }];
      }
      case 'create view':
        return [{ target, text: `create or replace view ${target} as ${change.query.render(this.dialect)}` }];
      case 'drop table':
        return [{ target, text: `drop table if exists ${target}` }];
      case 'drop view':
        return [{ target, text: `drop view if exists ${target}` }];
    }
  }

  private async write(task: TurnTask, call = this.call): Promise<void> {
    const once = async () => {
      // A statement that cannot be fenced runs straight after a renewal, which fails if the lease is lost.
      if (!task.isFenced) await this.lease.renew();
      await this.run(task, call);
    };
    // Conflicts happen because writers with other locks share the log and the catalog, and compaction takes no lock.
    await retrying(once, (error, attempt) =>
      isWriteConflict(error) && attempt < WRITE_ATTEMPTS ? Math.random() * 500 * attempt : undefined,
    );
  }

  async alter(changes: SchemaChange[]): Promise<void> {
    await this.ready();
    const tasks = changes.flatMap((change) =>
      this.tasksFor(change).map((task) => ({ ...task, step: labelOf(change), kind: change.kind })),
    );
    await overlapped(tasks, (task) => {
      // The lease has created its own schema, which is not the main one if the vault has its own.
      const mayLackSchema = task.kind === 'create table' && this.client.placement.vault !== undefined;
      const written = mayLackSchema
        ? this.client.createIn(schemaName(this.client.address), task.text, this.call)
        : this.write(task);
      // The first loads of two tables may both create the tables that all share.
      return task.kind === 'create table' ? written.catch(ignoring('ALREADY_EXISTS')) : written;
    });
  }

  private writeAll(writes: Write[], call = this.call): Promise<void> {
    const tasks = writes.map((write) => ({
      ...rendered(statementOf(fenced(write, this.lease.view)), this.dialect),
      target: this.dialect.table(write.table),
      isFenced: true,
    }));
    return overlapped(tasks, (task) => this.write(task, call));
  }

  async commit({ vault = [], log, derived = [] }: Writes): Promise<void> {
    await this.ready();
    const followsFailure = this.lease.committing;
    this.lease.committing = true;
    await this.lease.renew();
    await this.writeAll(vault);
    this.call.signal?.throwIfAborted();
    // From here on, cancellation is ignored. Otherwise the command could report that it had stopped although it had
    // committed.
    const toTheEnd = { source: this.call.source };
    await this.writeAll([log], toTheEnd).catch((error) => {
      throw error.code === 'connection' ? noting(error, 'The write may have been committed: see rireki log.') : error;
    });
    await this.writeAll(derived, toTheEnd).catch((error) => {
      throw noting(error, 'The write was committed, and the next command will finish the tables derived from it.');
    });
    this.lease.committing = followsFailure;
  }
}
