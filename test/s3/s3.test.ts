import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import http from 'node:http';
import { join, resolve } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { S3 } from '@aws-sdk/client-s3';
import { workplace } from '../support/cli.ts';
import { folderWith } from '../support/database.ts';
import { outcomesOf, statusesOf, versionsOf, withServer } from '../support/remote.ts';
import { withStore } from '../support/stores.ts';

const server = new URL(process.env.RIREKI_TEST_S3);
for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) delete process.env[name];
const nowhere = join(folderWith(), 'none');
Object.assign(process.env, {
  AWS_ENDPOINT_URL: server.origin,
  AWS_ACCESS_KEY_ID: server.username,
  AWS_SECRET_ACCESS_KEY: server.password,
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  AWS_CONFIG_FILE: nowhere,
  AWS_SHARED_CREDENTIALS_FILE: nowhere,
});
const s3 = new S3({ region: 'us-east-1', forcePathStyle: true });

async function bucket(objects = {}, { isVersioned = false } = {}) {
  const Bucket = `b-${randomBytes(6).toString('hex')}`;
  await s3.createBucket({ Bucket });
  if (isVersioned) await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: 'Enabled' } });
  const put = (Key, Body) => s3.putObject({ Bucket, Key, Body });
  await Promise.all(Object.entries(objects).map(([key, body]) => put(key, body)));
  return { Bucket, put, url: `s3://${Bucket}` };
}

/** Runs `work` through a proxy, which sees the requests. `tamper` may act before one, or take over its answer. */
async function proxied(work, tamper = {}) {
  async function handle(request, response) {
    const { method, headers, url } = request;
    await tamper.before?.(request);
    const forwarded = http.request(server.origin + url, { method, headers, agent: false }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers);
      if (!tamper.answer?.(request, response)) answer.pipe(response);
    });
    forwarded.end();
  }
  await withServer(handle, async (origin, requests) => {
    process.env.AWS_ENDPOINT_URL = origin;
    await work(requests).finally(() => Object.assign(process.env, { AWS_ENDPOINT_URL: server.origin }));
  });
}

const isDownload = ({ url }) => url.includes('x-id=GetObject');
const csv = (value, id = 1) => `id,v\n${id},${value}\n`;
const keyed = { tables: { t: { key: 'id' } } };

test('a pattern loads the objects that it matches, and never downloads one twice', async () => {
  const { url, put } = await bucket({
    'in (1)/a+b é_2024-01-02.csv': csv('b'),
    'in (1)/x_2024-01-01.csv.gz': gzipSync(csv('a')),
    'in (1)/notes_2024-01-05.txt': 'no',
    'in (1)/old/x_2024-01-06.csv': csv('no'),
  });
  await proxied((requests) =>
    withStore({ tables: { t: { key: 'id', source: { files: `${url}/in (1)/*.{csv,csv.gz}` } } } }, async (store) => {
      assert.deepEqual(await statusesOf(store.run()), ['loaded', 'loaded']);
      assert.deepEqual(await statusesOf(store.run()), ['skipped', 'skipped']);
      assert.equal((await store.table('t').load(`${url}/in (1)/a+b é_2024-01-02.csv`)).status, 'skipped');
      assert.equal(requests.filter(isDownload).length, 2);
      await put('in (1)/a+b é_2024-01-02.csv', csv('corrected'));
      assert.deepEqual(await statusesOf(store.run()), ['skipped', 'loaded']);
      assert.deepEqual(await versionsOf(store), ['1,a,2024-01-01 00:00:00', '1,corrected,2024-01-02 00:00:00']);
    }),
  );
});

test('listings of objects and of versions go past their first page', async () => {
  const { url, put } = await bucket({ 'z_2024-01-01.csv': csv('a') }, { isVersioned: true });
  for (let batch = 0; batch < 21; batch++)
    await Promise.all(Array.from({ length: 50 }, (_, at) => put(`log-${batch}-${at}.txt`, 'x')));
  await proxied((requests) =>
    withStore(keyed, async (store) => {
      for (const versions of [false, true])
        assert.equal((await store.table('t').load(`${url}/*.csv`, { versions })).rows, 1);
      assert.equal(requests.filter((request) => !isDownload(request)).length, 4);
    }),
  );
});

test("partitions are dated by their folders, and each day's parts are one delivery", async () => {
  const parts = Array.from({ length: 12 }, (_, id) => [`t/dt=2024-01-01/part-${id}.csv`, csv('a', id)]);
  const { url } = await bucket({
    ...Object.fromEntries(parts),
    't/dt=2024-01-01/_SUCCESS': Buffer.alloc(0),
    't/dt=2024-01-01/': Buffer.alloc(0),
  });
  const { sh } = workplace({
    'rireki.yaml': `tables:\n  t: { key: id, source: { files: "${url}/t/**", together: true } }`,
  });
  const { stdout, stderr } = await sh('rireki run', {
    env: { AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: undefined },
  });
  assert.match(stdout, /extract as of 2024-01-01 00:00:00.*\n +12 rows read/);
  assert.equal(stderr, '');
  assert.match((await sh('rireki run')).stderr, /already loaded/);
});

test('an undated object is as of when it was written, but several are not taken for successive extracts', async () => {
  const { url, put, Bucket } = await bucket({ 'part-0.csv': csv('a') });
  await withStore(keyed, async (store) => {
    const table = store.table('t');
    const { LastModified } = await s3.headObject({ Bucket, Key: 'part-0.csv' });
    assert.equal(Date.parse(`${(await table.load(`${url}/part-0.csv`)).asOf}Z`), LastModified.getTime());
    assert.equal((await table.load(`${url}/part-0.csv`)).status, 'skipped');
    await put('part-0.csv', csv('b'));
    await table.load(`${url}/part-0.csv`);
    assert.deepEqual(
      (await versionsOf(store)).map((line) => line[2]),
      ['a', 'b'],
    );
    await put('part-1.csv', csv('b', 2));
    for (const { error } of await outcomesOf(table.loadEach(`${url}/*.csv`))) assert.match(error.message, /together/);
    assert.equal((await table.load(`${url}/*.csv`, { together: true })).rows, 2);
  });
});

test('with --versions, each stored version is an extract as of when it was written', async () => {
  const Key = 'users_2020-01-01.csv';
  const { url, put, Bucket } = await bucket({ [`${Key}.bak`]: csv('no') }, { isVersioned: true });
  for (const body of [csv('a'), csv('b'), 'id,v\n1,x,y\n2\n']) await put(Key, body);
  await s3.deleteObject({ Bucket, Key });
  await put(Key, csv('a'));
  const { sh } = workplace({
    'rireki.yaml': `tables:\n  t: { key: id, source: { files: "${url}/${Key}", versions: true } }`,
  });
  assert.match((await sh(`rireki load t ${url}/${Key} --versions`, { status: 1 })).stderr, /\?versionId=.*line 2/);
  await put(Key, csv('c'));
  assert.match((await sh('rireki run')).stderr, /1 loaded, 4 skipped/);
  const history = JSON.parse((await sh('rireki history t --format json')).stdout);
  const { Versions } = await s3.listObjectVersions({ Bucket, Prefix: Key });
  const written = Versions.filter((each) => each.Key === Key)
    .map(({ LastModified }) => LastModified.getTime())
    .reverse();
  assert.deepEqual(
    history.map(({ v, valid_from }) => [v, Date.parse(`${valid_from}Z`)]),
    [
      ['a', written[0]],
      ['b', written[1]],
      ['a', written[3]],
      ['c', written[4]],
    ],
  );
});

test('a cut download is tried again and then refused, and so is an object that is replaced meanwhile', async () => {
  const { url, put } = await bucket({ 't.csv': `${csv('a')}2,b\n` });
  await withStore(keyed, async (store) => {
    const load = () => store.table('t').load(`${url}/t.csv`);
    let cuts = 4;
    function answer(request, response) {
      const isCut = isDownload(request) && cuts-- > 0;
      if (isCut) response.write(csv('a'), () => response.destroy());
      return isCut;
    }
    async function loadTwice() {
      await assert.rejects(load(), /cut short/);
      assert.equal((await load()).rows, 2);
    }
    await proxied(loadTwice, { answer });
    await put('t.csv', csv('c'));
    const before = (request) => isDownload(request) && put('t.csv', csv('d'));
    await proxied(() => assert.rejects(load(), /replaced while it was being read/), { before });
  });
});

test('init, verify and join read objects too', async () => {
  const { url } = await bucket({ 'users.csv': csv('a'), 'events.csv': 'id,at\n1,2024-02-01 00:00:00\n' });
  const { stdout } = await workplace(
    {},
  ).sh(`set -e; rireki init ${url}/users.csv; rireki load users ${url}/users.csv --as-of 2024-01-01
    rireki verify users --against ${url}/users.csv; rireki join ${url}/events.csv users --time at --format csv`);
  assert.match(stdout, /\n1,2024-02-01 00:00:00,a/);
});

test('mistakes are named, and no key is printed', async () => {
  const { url } = await bucket({ 't.csv': csv('a') });
  const { sh } = workplace({});
  const mistakes = [
    [`${url}/none.csv`, {}, /no such object/],
    [`${url}/*.tsv`, {}, /No object matches/],
    [`${url}-not/*.csv`, {}, /no such bucket/],
    [`${url}/*.csv`, { AWS_SECRET_ACCESS_KEY: 'hush' }, /access is denied \(SignatureDoesNotMatch\)/],
    [`${url}/t.csv`, { AWS_ACCESS_KEY_ID: undefined }, /no AWS credentials/],
  ];
  for (const [input, env, reason] of mistakes) {
    const { stderr } = await sh(`rireki load t '${input}' --key id`, { env, status: 1 });
    assert.match(stderr, reason);
    assert.doesNotMatch(stderr, /hush|rireki-secret/);
  }
  assert.match((await sh(`rireki load t ${url}/`, { status: 2 })).stderr, /exports\/\*\.csv/);
});

test('without its client, a source gives the command that installs it', async () => {
  const { cwd, sh } = workplace({ 'app.db': '' });
  cpSync('dist', join(cwd, 'dist'), { recursive: true });
  cpSync('package.json', join(cwd, 'package.json'));
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(resolve('node_modules/@duckdb'), join(cwd, 'node_modules/@duckdb'));
  const failure = async (input) => (await sh(`"$NODE" dist/cli.cjs load t ${input} --key id`, { status: 1 })).stderr;
  assert.match(await failure('s3://bucket/t.csv'), /not installed.*npm install @aws-sdk\/client-s3@3\.1194/);
  assert.match(await failure('table:t --source-db sqlite:app.db'), /not installed.*npm install libsql/);
});
