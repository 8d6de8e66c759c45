/** All that the panel sends to one kernel, and hears from it. */

import { KernelMessage as Jupyter, type Kernel } from '@jupyterlab/services';
import { UUID } from '@lumino/coreutils';

import { COMM_TARGET, GREETING_TARGET, PROTOCOL, commandCode } from './protocol';
import type { Details, KernelMessage, PanelMessage } from './protocol';
import type { Connection } from './tokens';

/** Asking first spares every kernel that does not use the package an error about an unknown comm. */
const PROBE = {
  listening: `'${COMM_TARGET}' in get_ipython().kernel.comm_manager.targets`,
  loaded: "'pipeline_magic' in get_ipython().extension_manager.loaded",
  installed: "bool(__import__('importlib.util').util.find_spec('pipeline_magic'))"
};

/** Marks the comms of every panel, so that a reloaded page knows its predecessor's. */
const COMM_PREFIX = `${COMM_TARGET}-`;

const RETRY_MILLISECONDS = 3000;

export type Push = Exclude<KernelMessage, { type: 'details' }>;

export interface ITransportListener {
  onConnection(connection: Connection): void;
  onPush(message: Push): void;
  /** The kernel started or finished executing. Comm traffic and silent requests do not count. */
  onBusy(busy: boolean): void;
  /** The kernel's process is gone, and all that it knew. */
  onRestart(crashed: boolean): void;
}

interface IWaiting {
  resolve(details: Details): void;
  reject(error: Error): void;
}

/**
 * Comm messages are sent directly, not through `createComm`. That keeps them off subshells, and so in order
 * with cells, and works when another widget of this page handles the kernel's comms.
 */
export class Transport {
  private commId: string | null = null;
  private answered = false;
  private attempt = 0;
  private probeId: string | null = null;
  private retryTimer: number | undefined;
  private lastRequest = 0;
  private readonly waiting = new Map<number, IWaiting>();

  constructor(
    readonly kernel: Kernel.IKernelConnection,
    private readonly listener: ITransportListener
  ) {
    // The greeting is read in `onMessage`. Without a target, Lab would log it as an error.
    kernel.registerCommTarget(GREETING_TARGET, () => undefined);
    kernel.iopubMessage.connect(this.onMessage, this);
    kernel.statusChanged.connect(this.onStatus, this);
    kernel.connectionStatusChanged.connect(this.connect, this);
    this.connect();
  }

  dispose(): void {
    clearInterval(this.retryTimer);
    this.kernel.iopubMessage.disconnect(this.onMessage, this);
    this.kernel.statusChanged.disconnect(this.onStatus, this);
    this.kernel.connectionStatusChanged.disconnect(this.connect, this);
    this.close();
  }

  /** Find out what the kernel has, and open the comm if it listens. The answer waits while a cell runs. */
  connect(): void {
    if (!this.kernel.isDisposed && this.kernel.connectionStatus === 'connected') {
      // A restart cancels the request, and connects again.
      this.probe(++this.attempt).catch(() => undefined);
    }
  }

  /** Resolves once the kernel has answered. False if there is no comm to ask on. */
  async refresh(deleted: string[]): Promise<boolean> {
    const future = this.request({ type: 'refresh', deleted });
    return (await future?.done.then(() => true).catch(() => false)) ?? false;
  }

  details(kind: 'node' | 'dataset', name: string): Promise<Details> {
    const id = ++this.lastRequest;
    return new Promise((resolve, reject) => {
      if (this.request({ type: 'details', id, kind, name })) {
        this.waiting.set(id, { resolve, reject });
      } else {
        reject(new Error('The kernel has not answered yet.'));
      }
    });
  }

  /** Rejects if the kernel restarts or dies first. */
  async command(
    words: string[],
    onOutput: (message: Jupyter.IIOPubMessage) => void
  ): Promise<Jupyter.IExecuteReplyMsg['content']> {
    const future = this.kernel.requestExecute({
      code: commandCode(words),
      store_history: false,
      allow_stdin: false,
      stop_on_error: false
    });
    future.onIOPub = onOutput;
    return (await future.done).content;
  }

  private async probe(attempt: number): Promise<void> {
    if ((await this.kernel.info).language_info.name !== 'python') {
      clearInterval(this.retryTimer);
      return this.listener.onConnection('other-language');
    }
    const future = this.kernel.requestExecute({
      code: '',
      silent: true,
      store_history: false,
      stop_on_error: false,
      user_expressions: PROBE
    });
    this.probeId = future.msg.header.msg_id;
    const { content } = await future.done;
    if (attempt !== this.attempt) {
      return;
    }
    clearInterval(this.retryTimer);
    this.listener.onBusy(false);
    if (content.status !== 'ok' && content.status !== 'error') {
      // It was queued behind a cell that failed.
      return this.connect();
    }
    const answers = (content.status === 'ok' ? content.user_expressions : {}) as Partial<
      Record<string, { data?: Record<string, string> }>
    >;
    const is = (question: keyof typeof PROBE): boolean => answers[question]?.data?.['text/plain'] === 'True';
    if (is('listening')) {
      return this.open();
    }
    this.close();
    this.listener.onConnection(
      is('loaded') ? 'other-version' : is('installed') ? 'not-loaded' : 'not-installed'
    );
  }

  private open(): void {
    this.close();
    this.commId = COMM_PREFIX + UUID.uuid4();
    this.send('comm_open', { comm_id: this.commId, target_name: COMM_TARGET, data: {} });
  }

  private close(): void {
    if (this.commId && !this.kernel.isDisposed) {
      this.send('comm_close', { comm_id: this.commId, data: {} });
    }
    this.forget();
  }

  private forget(): void {
    this.attempt++;
    this.commId = null;
    this.answered = false;
    this.waiting.forEach(request => request.reject(new Error('The connection to the kernel was lost.')));
    this.waiting.clear();
  }

  private request(data: PanelMessage): Kernel.IShellFuture | null {
    return this.commId ? this.send('comm_msg', { comm_id: this.commId, data }) : null;
  }

  private send(msgType: 'comm_open' | 'comm_msg' | 'comm_close', content: object): Kernel.IShellFuture {
    const { clientId: session, username } = this.kernel;
    const options = { msgType, channel: 'shell', session, username, content };
    const message = Jupyter.createMessage(options as Jupyter.IOptions<Jupyter.ICommMsgMsg<'shell'>>);
    return this.kernel.sendShellMessage(message, false, true);
  }

  private onStatus(_: unknown, status: Kernel.Status): void {
    if (status === 'dead') {
      this.forget();
      this.listener.onConnection('dead');
    } else if (status === 'restarting' || status === 'autorestarting') {
      this.forget();
      this.listener.onRestart(status === 'autorestarting');
      this.connectUntilAnswered();
    } else if (status === 'starting' && this.commId) {
      // Another page restarted it, so this page's socket stays up.
      this.forget();
      this.listener.onRestart(false);
      this.connect();
    }
  }

  /** A request that is sent while the kernel restarts may never be answered. */
  private connectUntilAnswered(): void {
    clearInterval(this.retryTimer);
    this.retryTimer = window.setInterval(() => {
      if (this.kernel.status !== 'busy' && this.kernel.status !== 'dead') {
        this.connect();
      }
    }, RETRY_MILLISECONDS);
  }

  private onMessage(_: unknown, message: Jupyter.IIOPubMessage): void {
    if (Jupyter.isExecuteInputMsg(message)) {
      this.listener.onBusy(true);
    } else if (Jupyter.isStatusMsg(message)) {
      const parent = message.parent_header as Partial<Jupyter.IHeader>;
      const executed = parent.msg_type === 'execute_request' && parent.msg_id !== this.probeId;
      if (executed && message.content.execution_state === 'idle') {
        this.listener.onBusy(false);
      }
    } else if (Jupyter.isCommOpenMsg(message) && message.content.target_name === GREETING_TARGET) {
      this.open();
    } else if (Jupyter.isCommCloseMsg(message) && message.content.comm_id === this.commId) {
      this.onClosed();
    } else if (Jupyter.isCommMsgMsg(message)) {
      this.onCommMessage(message.content.comm_id, message.content.data as unknown as KernelMessage);
    }
  }

  /** A comm that worked was closed by unloading. One that never did would only be refused again. */
  private onClosed(): void {
    const worked = this.answered;
    this.forget();
    if (worked) {
      this.connect();
    } else {
      this.listener.onConnection('not-loaded');
    }
  }

  private onCommMessage(commId: string, message: KernelMessage): void {
    const own = commId === this.commId;
    // After a reload during a run, only the earlier page's comm carries news.
    if (!own && (this.answered || !commId.startsWith(COMM_PREFIX))) {
      return;
    }
    this.answered ||= own;
    if (message.type === 'graph' && message.protocol !== PROTOCOL) {
      this.close();
      this.listener.onConnection('other-version');
    } else if (message.type !== 'details') {
      this.listener.onPush(message);
    } else if (own) {
      this.waiting.get(message.id)?.resolve(message.details);
      this.waiting.delete(message.id);
    }
  }
}
