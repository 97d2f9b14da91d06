import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer as createPlainServer } from 'node:http';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { sql } from '../../src/sql/fragment.ts';
import { oneRow } from '../../src/sql/results.ts';
import { rireki } from '../support/cli.ts';
import { folderWith, freshDatabase } from '../support/database.ts';
import { engineAt, listening, reading, withParameters } from './support.ts';

const SECRET = 'sw0rd/fish@1';
const TOKEN = 'sw0rd.token';
const folder = folderWith();
const [key, cert] = [join(folder, 'key.pem'), join(folder, 'cert.pem')];
const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1'];
execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject], {
  stdio: 'ignore',
});

/** Ends TLS and checks credentials in front of the cluster, as a gateway does. */
const database = new URL(freshDatabase());
const accepted = [`Basic ${Buffer.from(`ann:${SECRET}`).toString('base64')}`, `Bearer ${TOKEN}`];
let requests = 0;
const gateway = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, async (request, response) => {
  requests++;
  if (!accepted.includes(request.headers.authorization))
    return response.writeHead(401).end(request.headers.authorization);
  const headers = Object.entries(request.headers).filter(([name]) => name.startsWith('x-trino'));
  const body = request.method === 'POST' ? request : undefined;
  const answer = await fetch(`http://${database.host}${request.url}`, {
    method: request.method,
    headers,
    body,
    duplex: 'half',
  });
  response.writeHead(answer.status).end(await answer.text());
});
const place = `127.0.0.1:${await listening(gateway)}${database.pathname}`;

async function whoAmI(url, env = {}) {
  const words = ['sql', 'select current_user as me', '--format', 'csv', '--db', url];
  const { stdout, stderr } = await rireki(words, { env: { NODE_EXTRA_CA_CERTS: cert, ...env } });
  return stdout + stderr;
}

test('a password or a token goes over TLS, from the URL or the environment', async () => {
  assert.equal(await whoAmI(`trino://ann:${encodeURIComponent(SECRET)}@${place}`), 'me\nann\n');
  assert.equal(await whoAmI(`trino://ann@${place}`, { TRINO_PASSWORD: SECRET }), 'me\nann\n');
  assert.equal(await whoAmI(`trino://ann@${place}?token=${TOKEN}`), 'me\nann\n');
  assert.equal(await whoAmI(`trino://ann@${place}`, { TRINO_TOKEN: `${TOKEN}\n` }), 'me\nann\n');
});

test('a wrong password is named as the cause, and not shown', async () => {
  const output = await whoAmI(`trino://ann@${place}?token=sw0rd.wrong`);
  assert.match(output, /HTTP 401\. Check the user, and the password or token/);
  assert.doesNotMatch(output, /sw0rd/);
});

const selectOne = async (url) => reading(await engineAt(url), (workspace) => oneRow(workspace, sql`select 1 as n`));

test('no failure shows a secret, and none is sent to a server that is not trusted', async () => {
  const before = requests;
  const failures = [
    [`trino://ann:sw0rd@${place}`, /self.signed/],
    [`trino://ann:sw0rd@${place}?ssl=false`, /only sent over TLS/],
    [`trino://ann:${SECRET}@${place}`, /percent-encoded/],
    [`trino://ann:sw0rd%@${place}`, /percent-encoded/],
    [`trino://ann@${place}?token=sw0rd%0Ax`, /stray characters/],
    [`trino://ann@${place}?password=sw0rd`, /unknown parameter, "password"/],
    [`trino://ann:sw0rd@${database.host}/iceberg`, /a catalog and a schema/],
    [`trino://ann:sw0rd@${database.host}/iceberg/s`, /that port does not use TLS/],
    [`trino://ann:sw0rd@${place}?staging_folder=x`, /both staging_schema/],
  ];
  for (const [url, cause] of failures) {
    await assert.rejects(selectOne(url), (error) => {
      assert.match(error.message, cause);
      assert.doesNotMatch(inspect(error, { depth: 9 }), /sw0rd/);
      return error.name === 'RirekiError';
    });
  }
  assert.equal(requests, before);
});

test('a busy gateway is asked again, and a web page is not taken for Trino', async () => {
  const answers = [
    [503, ''],
    [200, '{"columns":[{"name":"n","type":"bigint"}],"data":[[9007199254740993]]}'],
  ];
  const server = createPlainServer((_, response) => {
    const [status, body] = answers.shift() ?? [200, '<html>'];
    response.writeHead(status).end(body);
  });
  const url = `trino://ann@127.0.0.1:${await listening(server)}/a/b`;
  assert.deepEqual(await selectOne(url), { n: '9007199254740993' });
  await assert.rejects(selectOne(url), { code: 'connection', message: /not JSON\. Check the URL's host/ });
});

test('session properties reach the cluster', async () => {
  const url = withParameters(database.href, { 'session.query_max_run_time': '77m' });
  const setting = await reading(await engineAt(url), (workspace) =>
    oneRow(workspace, sql`show session like 'query_max_run_time'`),
  );
  assert.equal(setting.Value, '77m');
});
