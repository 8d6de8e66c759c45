/** A command's output and its end, as plain text and pictures. */

import { KernelMessage } from '@jupyterlab/services';

import type { Shown } from '../protocol';
import type { IPanelState } from '../tokens';

export type Outcome = NonNullable<IPanelState['outcome']>;

export const STOPPED: Outcome = { failed: true, text: 'Stopped.' };

/** A node that prints without end must not fill the page's memory. The latest output is kept. */
const MOST_ITEMS = 200;
const MOST_CHARACTERS = 50_000;

const ANSI = /\x1b\[[0-9;?]*[A-Za-z]/g;
/** What a progress bar has since drawn over. */
const OVERWRITTEN = /^[^\n]*\r(?=[^\n])/gm;

export function appended(log: readonly Shown[], message: KernelMessage.IIOPubMessage): readonly Shown[] {
  const item = shown(message);
  if (!item) {
    return log;
  }
  const last = log.at(-1);
  if ((item.kind === 'stdout' || item.kind === 'stderr') && last?.kind === item.kind) {
    return [...log.slice(0, -1), { kind: item.kind, text: plain(last.text + item.text) }];
  }
  return [...log, item].slice(-MOST_ITEMS);
}

export function outcomeOf(reply: KernelMessage.IExecuteReplyMsg['content'], success: string): Outcome {
  if (reply.status === 'ok') {
    return { failed: false, text: success };
  }
  if (reply.status !== 'error') {
    return { failed: true, text: 'Not started, because a cell before it failed.' };
  }
  return reply.ename === 'KeyboardInterrupt'
    ? STOPPED
    : { failed: true, text: plain(`${reply.ename}: ${reply.evalue}`) };
}

function shown(message: KernelMessage.IIOPubMessage): Shown | null {
  if (KernelMessage.isStreamMsg(message)) {
    return { kind: message.content.name, text: plain(message.content.text) };
  }
  // A display with an id is a progress bar, and the panel has its own.
  if (!KernelMessage.isDisplayDataMsg(message) || message.content.transient?.display_id) {
    return null;
  }
  const { 'image/png': png, 'text/plain': text } = message.content.data;
  if (typeof png === 'string') {
    return { kind: 'image', png };
  }
  return typeof text === 'string' && text ? { kind: 'text', text: plain(text) } : null;
}

function plain(text: string): string {
  return text.slice(-MOST_CHARACTERS).replace(ANSI, '').replace(OVERWRITTEN, '');
}
