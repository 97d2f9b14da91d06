import { entries, latest } from '../../queries/viewer/entries.ts';
import { overview } from '../../queries/viewer/overview.ts';
import type { ReadContext } from '../../store/read/context.ts';
import { wholeOf } from '../../store/read/pages.ts';
import { storedStatus } from '../../store/status/index.ts';
import { entriesIn } from './facts.ts';
import { knownTitle, resultOf, type ViewPlan } from './view.ts';

const RECENT_ENTRIES = 30;

export function tables(context: ReadContext): ViewPlan<'tables'> {
  const { session, workspace, catalog } = context;
  const sizes = overview(catalog.tables);
  return {
    results: [resultOf(context, sizes, ['tables', knownTitle(session.timezone)])],
    content: async () => ({
      sizes: await wholeOf(context, sizes),
      recent: entriesIn(await wholeOf(context, latest(entries(catalog.tables, 'UTC'), RECENT_ENTRIES))),
      statuses: await storedStatus(session, workspace, catalog),
    }),
  };
}
