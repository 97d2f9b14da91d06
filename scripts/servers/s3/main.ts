/** MinIO, which is installed from conda-forge on first use. Its URL holds the access key and the secret key. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { condaPrefix } from '../../conda.ts';
import { freePort } from '../../free-port.ts';

const [ACCESS_KEY, SECRET_KEY] = ['rireki', 'rireki-secret'];

const prefix = condaPrefix('minio', 'minio-server');
const folder = mkdtempSync(join(tmpdir(), 'rireki-s3-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
const address = `127.0.0.1:${await freePort()}`;
const words = ['server', join(folder, 'data'), '--address', address, '--certs-dir', join(folder, 'certs'), '--quiet'];
const server = spawn(join(prefix, 'bin', 'minio'), words, {
  env: {
    MINIO_ROOT_USER: ACCESS_KEY,
    MINIO_ROOT_PASSWORD: SECRET_KEY,
    MINIO_BROWSER: 'off',
    MINIO_UPDATE: 'off',
    HOME: folder,
  },
  stdio: ['ignore', 'ignore', 'inherit'],
});

let isStopping = false;
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => {
    isStopping = true;
    server.kill('SIGKILL');
  });
}
once(server, 'exit').then(() => process.exit(isStopping ? 0 : 1));

const isReady = async () => (await fetch(`http://${address}/minio/health/cluster`).catch(() => undefined))?.ok;
while (!(await isReady())) await sleep(100);
console.log(`http://${ACCESS_KEY}:${SECRET_KEY}@${address}`);
