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

/**
 * IPython expands `{x}` unless the braces are doubled. Whether it expands `$x` or undoubles `$$x` depends on
 * the quotes in the rest of the line, so a `$` is parted from the name after it.
 */
function quoted(word: string): string {
  if (/^[\w.,:@/-]+$/.test(word)) {
    return word;
  }
  const escapes: Record<string, string> = { "'": `'"'"'`, '{': '{{', '}': '}}', $: "$''" };
  return `'${word.replace(/['{}$]/g, character => escapes[character] ?? character)}'`;
}

/** What to type in a cell for the same run. */
export function runCommand(slice: ISlice): string {
  return ['%pipeline', ...runWords(slice).map(quoted)].join(' ');
}
