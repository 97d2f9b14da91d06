import { Command, CommanderError } from 'commander';
import { amend } from './commands/amend.ts';
import { changes } from './commands/changes.ts';
import { demo } from './commands/demo.ts';
import { diff } from './commands/diff.ts';
import { drop } from './commands/drop.ts';
import { erase } from './commands/erase.ts';
import { explain } from './commands/explain.ts';
import { follow } from './commands/follow.ts';
import { history } from './commands/history.ts';
import { importCommand } from './commands/import.ts';
import { init } from './commands/init.ts';
import { join } from './commands/join.ts';
import { load } from './commands/load.ts';
import { log } from './commands/log.ts';
import { pit } from './commands/pit.ts';
import { rate } from './commands/rate.ts';
import { rebuild } from './commands/rebuild.ts';
import { restated } from './commands/restated.ts';
import { run } from './commands/run.ts';
import { show } from './commands/show.ts';
import { sql } from './commands/sql.ts';
import { status } from './commands/status.ts';
import { tag } from './commands/tag.ts';
import { timeline } from './commands/timeline.ts';
import { ui } from './commands/ui.ts';
import { undo } from './commands/undo.ts';
import { verify } from './commands/verify.ts';
import { addGlobalFlags } from './flags/global.ts';
import { watchRepeatedFlags } from './flags/repeats.ts';
import { HELP_LAYOUT } from './help.ts';
import { notify, print, warn } from './output/streams.ts';
import { version } from './package.ts';

/** Each adds one command. They import the store only when they run, which keeps `--help` quick. */
const COMMANDS: Record<string, ((program: Command) => void)[]> = {
  'Start:': [(root) => demo(root, program), init, importCommand],
  'Load:': [load, run, follow],
  'Read:': [history, show, changes, diff, restated, explain, join, rate, timeline, sql, ui],
  'Look after:': [status, log, tag, undo, amend, verify, rebuild, pit, erase, drop],
};

export function program(): Command {
  const root = new Command('rireki')
    .description('Keeps the SCD2 history of tables that overwrite their rows.')
    .exitOverride()
    .configureHelp(HELP_LAYOUT)
    .configureOutput({ writeOut: (text) => void print(text), writeErr: (text) => warn(text.trimEnd()) })
    .showHelpAfterError('Add --help to see the commands and their flags.')
    .hook('preAction', (_, command) => {
      if (root.opts().format === 'prometheus' && command.name() !== 'status') {
        command.error('error: only status has --format prometheus. Use table, csv, json or jsonl.');
      }
      for (const [name, value] of Object.entries(root.opts())) command.setOptionValue(name, value);
    });
  addGlobalFlags(root)
    .option('-V, --version', 'print the version')
    .on('option:version', () => {
      void print(`${version()}\n`);
      throw new CommanderError(0, 'commander.version', '');
    });
  for (const [heading, commands] of Object.entries(COMMANDS)) {
    root.commandsGroup(heading);
    for (const add of commands) add(root);
  }
  const repeatNotices = watchRepeatedFlags(root);
  root.hook('preAction', () => {
    for (const notice of repeatNotices()) notify(root.opts(), notice);
  });
  return root.helpCommand('help [command]', "show a command's flags");
}
