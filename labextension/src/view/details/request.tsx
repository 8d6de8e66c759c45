/** Details come from the kernel, which answers only between cells. */

import React, { useEffect, useRef, useState } from 'react';

import type { Details } from '../../protocol';
import { Icon } from '../icons';
import { useSession } from '../session';

export interface IRequest {
  /** The latest answer, kept while a newer one is awaited. */
  details?: Details;
  error?: string;
  pending: boolean;
}

/** An arrow key that is held down passes over datasets without loading each. */
const DELAY_MS = 60;

/**
 * Asks again when `version` changes, but one request at a time, so that a long run does not queue hundreds.
 * The caller is keyed by the name, so no answer outlives its subject.
 */
export function useDetails(kind: Details['kind'], name: string, version: unknown): IRequest {
  const { model } = useSession();
  const [answer, setAnswer] = useState<{ version?: unknown; details?: Details; error?: string }>({});
  const awaited = useRef(false);
  useEffect(() => {
    if (awaited.current || answer.version === version) {
      return undefined;
    }
    const settle = (result: typeof answer): void => {
      awaited.current = false;
      setAnswer({ ...result, version });
    };
    const timer = setTimeout(() => {
      awaited.current = true;
      model.details(kind, name).then(
        details => settle({ details }),
        (error: unknown) => settle({ error: error instanceof Error ? error.message : String(error) })
      );
    }, DELAY_MS);
    return () => clearTimeout(timer);
  }, [model, kind, name, version, answer]);
  return { details: answer.details, error: answer.error, pending: answer.version !== version };
}

export function RequestNote({ request }: { request: IRequest }): React.JSX.Element | null {
  const { state } = useSession();
  if (!request.pending) {
    return request.error ? <p className="pm-note">No details: {request.error}</p> : null;
  }
  return (
    <p className="pm-note pm-pending">
      <Icon name="running" />
      {state.busy ? 'The kernel is busy. Details follow when it is free.' : 'Loading details…'}
    </p>
  );
}
