/** A slice as the words of a command. */

import type { ISlice } from './tokens';

export function runWords(slice: ISlice): string[] {
  const lists: [string, (string | undefined)[] | undefined][] = [
    ['--pipeline', [slice.pipeline]],
    ['--nodes', slice.nodes],
    ['--from-nodes', slice.fromNodes],
    ['--to-nodes', slice.toNodes],
    ['--tags', slice.tags],
    ['--runner', [slice.runner]]
  ];
  return [
    'run',
    ...lists.flatMap(([flag, names]) => (names ?? []).flatMap(name => (name ? [flag, name] : []))),
    ...(slice.only ? ['--only'] : []),
    ...(slice.force ? ['--force'] : [])
  ];
}

/** What to type in a cell for the same run. IPython expands `{x}` and `$x` unless they are doubled. */
export function runCommand(slice: ISlice): string {
  const quoted = (word: string): string =>
    /^[\w.,:@/-]+$/.test(word) ? word : `'${word.replace(/'/g, `'"'"'`).replace(/[{}$]/g, '$&$&')}'`;
  return ['%pipeline', ...runWords(slice).map(quoted)].join(' ');
}
