import { execFileSync } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

/** The folder that holds a package of conda-forge, such as `postgresql=18`. It is installed on first use. */
export function condaPrefix(folder: string, wanted: string): string {
  // Started by root, a server may run as another user, who cannot enter root's home.
  const cache = process.getuid?.() === 0 ? '/var/cache' : process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
  const prefix = join(cache, 'rireki', folder);
  const complete = join(prefix, 'installed');
  if (existsSync(complete)) return prefix;
  console.error(`Installing ${wanted} from conda-forge into ${prefix}, with micromamba.`);
  rmSync(prefix, { recursive: true, force: true });
  const create = ['create', '--yes', '--quiet', '--prefix', prefix, '--channel', 'conda-forge'];
  execFileSync('micromamba', [...create, wanted], { stdio: ['ignore', 2, 2] });
  writeFileSync(complete, '');
  return prefix;
}
