import { OPEN } from './events.ts';
import { followed } from './following.ts';
import { application } from './postgres.ts';

/** An application's table `items`, and a history that follows it through a slot that is named after its schema. */
export async function source(context, creation, { database, ...settings } = {}) {
  const app = await application();
  await app.run(creation);
  const replication = { database: app.url, table: `${app.schema}.items`, slot: app.schema };
  const items = followed(context, { ...settings, source: { replication } }, database);
  const made = async () =>
    (
      await app.run(`select slot_name from pg_replication_slots where slot_name like '${app.schema}%'
        union all select pubname from pg_publication where pubname = '${app.schema}'`)
    ).flat();
  const current = () =>
    items.withStore(async (store) => (await store.table('items').show().toArray()).map(Object.values));
  context.after(() => items.withStore((store) => store.unfollow('items')).catch(() => undefined));
  return { ...app, ...items, replication, made, current };
}

/** A history's rows, with their two times replaced by whether they are current. */
export const values = (history) => history.map((row) => [...row.slice(0, -2), row.at(-1) === OPEN]);
