import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { startRireki, workplace } from '../support/cli.ts';
import { folderWith } from '../support/database.ts';
import { outcomesOf, statusesOf, versionsOf, withServer } from '../support/remote.ts';
import { withStore } from '../support/stores.ts';

const csv = (value) => `id,v\n1,${value}\n`;
const keyed = { tables: { t: { key: 'id' } } };
const modified = (day) => ({ 'last-modified': new Date(`${day}Z`).toUTCString() });
const sourced = (source) => ({ tables: { t: { key: 'id', source } } });

test('a URL is dated by its name, else by Last-Modified, else now', () =>
  withServer(
    ({ url }, response) => {
      response.writeHead(200, url === '/live' ? {} : modified('2024-03-01 09:30:00'));
      response.end(url === '/live' ? '[{"id": 1, "v": "now"}]' : csv(url.slice(1, 2)));
    },
    (origin, requests) =>
      withStore(keyed, async (store) => {
        const dated = [`${origin}/b.csv?X-Amz-Date=20200101T000000Z`, `${origin}/a%202024-01-02.csv`];
        assert.deepEqual(await statusesOf(store.table('t').loadEach(dated)), ['loaded', 'loaded']);
        assert.equal(requests.length, 2);
        assert.deepEqual(await statusesOf(store.table('t').loadEach(dated)), ['skipped', 'skipped']);
        const { asOf } = await store.table('t').load(`${origin}/live`);
        assert.ok(Math.abs(Date.parse(`${asOf}Z`) - Date.now()) < 60_000, asOf);
        assert.deepEqual(await versionsOf(store), [
          '1,a,2024-01-02 00:00:00',
          '1,b,2024-03-01 09:30:00',
          `1,now,${asOf}`,
        ]);
      }),
  ));

test('undated URLs are successive extracts, unless they were written so close together that they may be parts', () =>
  withServer(
    ({ url }, response) => response.writeHead(200, modified(`2024-01-01 ${url.slice(1)}`)).end(csv(url)),
    (origin) =>
      withStore(keyed, async (store) => {
        const urls = ['09:00', '12:00', '12:10', '03:00'].map((time) => `${origin}/${time}`);
        assert.deepEqual(await statusesOf(store.table('t').loadEach(urls)), ['loaded', 'loaded', 'refused', 'refused']);
        assert.deepEqual(await versionsOf(store), ['1,/03:00,2024-01-01 03:00:00', '1,/09:00,2024-01-01 09:00:00']);
      }),
  ));

test('content that changes under one Last-Modified is a new extract, and not a correction of the past', () => {
  const served = ['a', 'a', 'b', 'b', 'a', 'a'];
  return withServer(
    (_, response, count) => response.writeHead(200, modified('2024-01-01')).end(csv(served[count - 1])),
    (origin) =>
      withStore(keyed, async (store) => {
        const statuses = [];
        for (const _ of served) statuses.push((await store.table('t').load(`${origin}/t.csv`)).status);
        assert.deepEqual(statuses, ['loaded', 'skipped', 'loaded', 'skipped', 'loaded', 'skipped']);
        assert.deepEqual(
          (await versionsOf(store)).map((line) => line[2]),
          ['a', 'b', 'a'],
        );
      }),
  );
});

test('an error page or a cut download is refused, and the other URLs load', () => {
  const whole = `id,v\n${Array.from({ length: 1000 }, (_, id) => `${id},x\n`).join('')}`;
  const cutAfter = (response, headers, body) => response.writeHead(200, headers).write(body, () => response.destroy());
  const answers = {
    missing: [(response) => response.writeHead(404).end(whole), /404 Not Found/],
    denied: [(response) => response.writeHead(403).end(whole), /403 Forbidden/],
    down: [(response) => response.writeHead(503).end(whole), /503 Service Unavailable/],
    range: [(response) => response.writeHead(206).end(whole), /206 Partial Content/],
    login: [(response) => response.end('\n<!DOCTYPE html>\nid,v\n1,x\n'), /is a web page/],
    json: [(response) => response.end('{"error": "rate limit"}'), /no column id/],
    short: [(response) => cutAfter(response, { 'content-length': whole.length }, csv('x')), /cut short/],
    chunked: [(response) => cutAfter(response, {}, csv('x')), /cut short/],
    packed: [
      (response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(whole).subarray(0, 500)),
      /cut short/,
    ],
    unframed: [(response) => response.socket.end('HTTP/1.0 200 OK\r\n\r\nid,v\n1,x\n2,'), /cut short/],
    stalled: [(response) => response.writeHead(200).write(csv('x')), /nothing came for 2 s/],
    loop: [(response) => response.writeHead(302, { location: '/loop/t.csv' }).end(), /more than 10 times/],
    local: [(response) => response.writeHead(302, { location: 'file:t.csv' }).end(), /not HTTPS/],
    good: [
      (response) =>
        response.writeHead(200, { 'content-encoding': 'gzip', 'content-type': 'text/html' }).end(gzipSync(csv('a'))),
    ],
  };
  return withServer(
    ({ url }, response) => answers[url.split('/')[1]][0](response),
    (origin) => {
      const files = Object.keys(answers).map((name, at) => `${origin}/${name}/2024-01-${10 + at}.csv`);
      return withStore(sourced({ files, retries: 0, timeout: '2s' }), async (store) => {
        const outcomes = await outcomesOf(store.run());
        for (const [at, [name, [, reason]]] of Object.entries(answers).entries()) {
          if (reason) assert.match(outcomes[at].error?.message ?? 'loaded', reason, name);
        }
        assert.deepEqual(await versionsOf(store), ['1,a,2024-01-23 00:00:00']);
      });
    },
  );
});

test('a failure that may pass is tried again, as often as the source says', async () => {
  function handle(request, response, count) {
    if (count === 1) response.writeHead(200, { 'content-length': 99 }).write('id,v\n1,cut\n', () => response.destroy());
    else if (count === 2) response.writeHead(429, { 'retry-after': '1' }).end();
    else if (count === 3) response.end(csv('a'));
    else request.destroy();
  }
  await withServer(handle, (origin, requests) =>
    withStore(sourced({ files: `${origin}/t.csv`, retries: 2 }), async (store) => {
      await store.table('t').load();
      assert.equal((await store.table('t').get(1)).v, 'a');
      await assert.rejects(store.table('t').load(), { code: 'connection' });
      assert.equal(requests.length, 6);
    }),
  );
});

test("a source's headers go to its own server and to no other", () =>
  withServer(
    (_, response) => response.end(csv('a')),
    (other, othersRequests) =>
      withServer(
        ({ url }, response) =>
          response.writeHead(302, { location: url === '/t.csv' ? '/next' : `${other}/t.csv` }).end(),
        (origin, requests) =>
          withStore(sourced({ files: `${origin}/t.csv`, headers: { 'X-Key': 'k\n' } }), async (store) => {
            await store.table('t').load();
            await store.table('t').load(`${other}/t.csv`);
            assert.ok((await store.table('t').verify({ against: `${origin}/next` })).ok);
            assert.deepEqual(
              requests.map(({ headers }) => headers['x-key']),
              ['k', 'k', 'k'],
            );
            assert.deepEqual(
              othersRequests.map(({ headers }) => headers['x-key']),
              [undefined, undefined, undefined],
            );
          }),
      ),
  ));

test('tokens and signatures are neither printed nor stored', () =>
  withServer(
    ({ url, headers }, response) => {
      if (url.includes('good')) response.end(csv('a'));
      else response.writeHead(403, `No ${headers.authorization}`).end(url);
    },
    async (origin, requests) => {
      const { cwd, sh } = workplace({
        'rireki.yaml': `tables:
  t:
    key: id
    source:
      files: ["${origin}/\${KEY}/good_2024-01-01.csv?sig=hush1", "${origin}/bad_2024-01-02.csv?key=hush2"]
      headers: { Authorization: "Bearer \${TOKEN}" }
      retries: 1`,
      });
      const withPassword = `${origin.replace('//', '//hush5:hush6@')}/good.csv#hush7`;
      const { stdout } = await sh(
        `exec 2>&1; rireki run --trace --format json; rireki load u '${withPassword}' --key id; rireki load u '${origin}:x/?a=hush8'; rireki status; rireki log`,
        { env: { KEY: 'hush3', TOKEN: 'hush4' } },
      );
      assert.match(stdout, /bad_2024-01-02.csv\?…: the server answered 403/);
      assert.doesNotMatch(stdout, /hush/);
      assert.doesNotMatch(readFileSync(join(cwd, 'rireki.duckdb'), 'latin1'), /hush/);
      assert.deepEqual(
        requests.map(({ url, headers }) => [url, headers.authorization]),
        [
          ['/hush3/good_2024-01-01.csv?sig=hush1', 'Bearer hush4'],
          ['/bad_2024-01-02.csv?key=hush2', 'Bearer hush4'],
          ['/good.csv', `Basic ${btoa('hush5:hush6')}`],
        ],
      );
    },
  ));

test('a signal ends a download that hangs', async () => {
  let command: ReturnType<typeof startRireki>;
  await withServer(
    (_, response) => response.write('id,v\n', () => command.child.kill('SIGINT')),
    async (origin) => {
      command = startRireki(['load', 't', `${origin}/t.csv`, '--key', 'id'], { cwd: folderWith() });
      assert.equal((await command.ended).status, 130);
    },
  );
});
