import { messageOf, RirekiError } from '../../model/errors.ts';
import { serverError } from './connections/failures.ts';
import { quoteText } from './dialect.ts';
import type { Transaction } from './transaction.ts';

/** A query for the plain views that read a relation, directly or not. Each view comes after those that it reads. */
function viewsOver(relation: string): string {
  return `
    with recursive reading (id, depth) as (
      select cast(to_regclass(${quoteText(relation)}) as oid), 0
      union
      select ev_class, depth + 1
      from reading join pg_depend on refobjid = id and classid = cast('pg_rewrite' as regclass)
      join pg_rewrite on pg_rewrite.oid = objid and ev_class <> id
    )
    select format('%s.%I', cast(relnamespace as regnamespace), relname), format(
      'create view %s.%I %s as %s alter view %1$s.%2$I owner to %5$s; comment on view %1$s.%2$I is %6$L',
      cast(relnamespace as regnamespace), relname, 'with (' || array_to_string(reloptions, ', ') || ')',
      pg_get_viewdef(oid), cast(relowner as regrole), obj_description(oid, 'pg_class'))
    from pg_class join (select id, max(depth) as depth from reading group by id) as found on id = oid
    where depth > 0 and relkind = 'v' and not relhastriggers
    order by depth`;
}

/**
 * A query for the statements that restore a relation's grants and column comments, each with the column that it needs.
 */
function propertiesOf(relation: string): string {
  const [name, id] = [quoteText(relation), `to_regclass(${quoteText(relation)})`];
  return `
    select attname, format('grant %s %s on %s to %s %s', privilege_type, '(' || quote_ident(attname) || ')', ${name},
      case when grantee = 0 then 'public' else cast(cast(grantee as regrole) as text) end,
      case when is_grantable then 'with grant option' end)
    from (
      select cast(null as name) as attname, relacl as acl from pg_class where oid = ${id}
      union all select attname, attacl from pg_attribute where attrelid = ${id} and not attisdropped
    ) as lists, aclexplode(acl)
    union all
    select attname, format('comment on column %s.%I is %L', ${name}, attname, col_description(attrelid, attnum))
    from pg_attribute where attrelid = ${id} and not attisdropped and col_description(attrelid, attnum) is not null`;
}

const reasonOf = (error: unknown) => serverError(error)?.message ?? messageOf(error);

/**
 * Users' views, grants and comments on our tables and views. They are removed while ours change, and restored before
 * the commit.
 */
export class Dependents {
  private readonly transaction: Transaction;
  private views: { name: string; creation: string; reads: string }[] = [];
  private readonly properties = new Map<string, (string | null)[][]>();

  constructor(transaction: Transaction) {
    this.transaction = transaction;
  }

  private async remember(relation: string): Promise<void> {
    if (!this.properties.has(relation))
      this.properties.set(relation, await this.transaction.rows(propertiesOf(relation)));
  }

  async setAside(relation: string): Promise<void> {
    await this.remember(relation);
    for (const [name, creation] of (await this.transaction.rows(viewsOver(relation))).reverse()) {
      const view = { name: String(name), creation: String(creation), reads: relation };
      await this.remember(view.name);
      await this.change(relation, [`drop view ${view.name}`]);
      this.views.unshift(view);
    }
  }

  /** Runs statements that change `relation`. If another object prevents that, the error names it. */
  async change(relation: string, statements: string[]): Promise<void> {
    try {
      await this.transaction.run(statements);
    } catch (cause) {
      const refused = serverError(cause);
      if (!refused || !['2BP01', '0A000', '42501'].includes(refused.code ?? '')) throw cause;
      const obstacle = (refused.detail ?? refused.message).replaceAll('\n', '; ').replace(/\.$/, '');
      throw new RirekiError(
        'database',
        `${relation} must change, but cannot: ${obstacle}. Drop what depends on it, try again, and then create that anew.`,
        { cause },
      );
    }
  }

  async putBack(): Promise<void> {
    for (const { name, creation, reads } of this.views.splice(0)) {
      if (await this.columnsOf(name)) continue;
      await this.transaction.run([creation]).catch((cause: unknown) => {
        if (!serverError(cause)) throw cause;
        throw new RirekiError(
          'database',
          `The view ${name} depends on ${reads}, and this change would break it: ${reasonOf(cause)}. ` +
            'Drop or change that view, and try again.',
          { cause },
        );
      });
    }
    for (const [relation, properties] of this.properties) {
      const columns = properties.length ? await this.columnsOf(relation) : undefined;
      const wanted = properties.filter(([column]) => columns && (!column || columns.includes(column)));
      if (wanted.length) await this.transaction.run(wanted.map(([, statement]) => String(statement)));
    }
    this.properties.clear();
  }

  private async columnsOf(relation: string): Promise<string[] | undefined> {
    const rows = await this.transaction.rows(
      `select attname from pg_attribute where attrelid = to_regclass(${quoteText(relation)})`,
    );
    return rows.length ? rows.map(([name]) => String(name)) : undefined;
  }
}
