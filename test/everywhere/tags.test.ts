import assert from 'node:assert/strict';
import { test } from 'node:test';
import { opened } from '../support/opened.ts';
import { lines } from '../support/stores.ts';

test('a tag works wherever a known-at time does, and cannot be moved', async (t) => {
  const { store, extract } = await opened(t);
  await assert.rejects(store.tag('early'), { code: 'not_found' });
  assert.deepEqual(await lines(store.tags()), []);
  const first = await extract('a', 1, [{ id: 1, v: 'old' }], { key: 'id' });
  await store.tag('filed', { note: "it's done" });
  await extract('a', 1, [{ id: 1, v: 'new' }]);
  await extract('b', 1, [{ id: 1, w: 'x' }], { key: 'id' });
  await store.tag('決算', { knownAt: first.loadTime });

  for (const knownAt of ['filed', '決算']) assert.deepEqual(await lines(store.table('a').show({ knownAt })), ['1,old']);
  const known = { knownAt: 'filed' };
  const events = [{ id: 1, at: '2024-01-02' }];
  assert.deepEqual(await lines(store.join(events, ['a', 'b'], { time: 'at', ...known })), ['1,2024-01-02,old,']);
  assert.deepEqual(await lines(store.sql('select v from a_current union all select w from b_current', known)), ['old']);
  assert.equal((await lines(store.log(known))).length, 1);
  assert.match((await lines(store.table('a').restated({ since: 'filed' }))).join(), /changed,v,old,new,2,load/);
  assert.deepEqual(
    (await store.tags().toArray()).map(({ name, note }) => [name, note]),
    [
      ['決算', null],
      ['filed', "it's done"],
    ],
  );

  await assert.rejects(store.tag('filed'), { code: 'conflict', message: /already/ });
  await assert.rejects(store.tag('2024-q1'), { code: 'usage', message: /Start with a letter/ });
  await assert.rejects(store.tag('later', { knownAt: '2999-01-01' }), { code: 'usage', message: /future/ });
  await assert.rejects(lines(store.table('a').show({ knownAt: 'filled' })), { code: 'usage', message: /no tag/ });
});

test('a load that commits after a tag stays out of it, even with a load time before it', async (t) => {
  const { store, extract } = await opened(t);
  await extract('a', 1, [{ id: 1, v: 'old' }], { key: 'id' });
  const running = await extract('a', 2, [{ id: 1, v: 'new' }]);
  // While the tag is made, the second load has its time, but its log row is not there to be seen.
  await store.execute("update rireki_loads set table_name = 'unseen' where load_id = 2");
  const tag = await store.tag('meanwhile');
  await store.execute("update rireki_loads set table_name = 'a' where load_id = 2");

  assert.ok(running.loadTime < tag.knownAt);
  assert.deepEqual(await lines(store.table('a').show({ knownAt: 'meanwhile' })), ['1,old']);
});
