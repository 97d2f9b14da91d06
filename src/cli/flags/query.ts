/** The argument of the commands that take the user's SQL. */
import type { Command } from 'commander';

export function addQueryArgument(command: Command): Command {
  // A query that starts with a comment would be taken for a flag, so it gets a space in front.
  const parse = command.parseOptions.bind(command);
  command.parseOptions = (words) => parse(words.map((word) => (/^--.*\r?\n/.test(word) ? ` ${word}` : word)));
  return command.argument('<query>', 'the SQL, or - to read it from stdin');
}

export async function queryText(argument: string): Promise<string> {
  return argument === '-' ? (await import('node:stream/consumers')).text(process.stdin) : argument;
}
