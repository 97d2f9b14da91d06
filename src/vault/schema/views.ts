import type { Definition } from '../../model/definition.ts';
import { identifier, list, type Sql, sql, table } from '../../sql/fragment.ts';
import { currentRows } from './history-table.ts';
import { withoutSuperseded } from './latest-table.ts';
import { linkViews } from './links.ts';
import { archiveSlot, physicalName, slot } from './satellites.ts';
import { currentName, historySpec } from './tables.ts';

export interface View {
  name: string;
  query: Sql;
}

function newestArchived(definition: Definition): View {
  const columns = definition.columns.map((column) => {
    const value = slot({ slot: column.role === 'key' ? column.slot : archiveSlot(column) }, 'latest.');
    return sql`${value} as ${identifier(column.historyName)}`;
  });
  return {
    name: physicalName('psa', definition.name, 'latest'),
    query: sql`select ${list(columns)} from ${withoutSuperseded(definition)} as latest where latest.is_present`,
  };
}

export function viewsOf(definition: Definition): View[] {
  return [
    { name: currentName(definition), query: currentRows(definition, table(historySpec(definition).name)) },
    ...linkViews(definition),
    ...(definition.settings.psa ? [newestArchived(definition)] : []),
  ];
}
