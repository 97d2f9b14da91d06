import { lines } from './stores.ts';

export async function outcomesOf(loads) {
  const outcomes = [];
  for await (const outcome of loads) outcomes.push(outcome);
  return outcomes;
}

export async function statusesOf(loads) {
  return (await outcomesOf(loads)).map(({ status }) => status);
}

/** The versions of a table with the columns `id` and `v`, each as `id,v,valid_from`. */
export function versionsOf(store, table = 't') {
  return lines(store.sql(`select id, v, valid_from from ${table}_history order by id, valid_from`));
}
