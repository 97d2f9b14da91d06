import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { workplace } from '../support/cli.ts';
import { withServer } from '../support/remote.ts';

test("HTTPS checks the server's certificate, and does not follow a redirect to plain HTTP", async () => {
  const { cwd, sh } = workplace({});
  await sh(`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -keyout key.pem -out cert.pem \\
    -subj /CN=test -addext subjectAltName=IP:127.0.0.1`);
  const tls = { key: readFileSync(join(cwd, 'key.pem')), cert: readFileSync(join(cwd, 'cert.pem')) };
  function handle({ url, headers }, response) {
    if (url === '/t.csv') response.end('id,v\n1,a\n');
    else response.writeHead(302, { location: `http://${headers.host}/t.csv` }).end();
  }
  async function work(origin) {
    const env = { NODE_EXTRA_CA_CERTS: 'cert.pem' };
    assert.match((await sh(`rireki load t ${origin}/t.csv --key id`, { status: 1 })).stderr, /NODE_EXTRA_CA_CERTS/);
    assert.match((await sh(`rireki load t ${origin}/t.csv --key id`, { env })).stdout, /1 new/);
    assert.match((await sh(`rireki load t ${origin}/moved.csv`, { env, status: 1 })).stderr, /not HTTPS/);
  }
  await withServer(handle, work, tls);
});

test('a server that does not use TLS is named as the cause', () =>
  withServer(assert.fail, async (origin) => {
    const load = `rireki load t ${origin.replace('http:', 'https:')}/t.csv --key id`;
    assert.match((await workplace({}).sh(load, { status: 1 })).stderr, /that port does not use TLS/);
  }));
