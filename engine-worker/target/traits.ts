/** What follows from the way that a target was opened. open/kinds.ts has the values for each kind. */
export interface Traits {
  /** Its memory is that of something that runs now, and can be written. */
  readonly isLive: boolean;
  /** A program or DLL that is only a file: it has no threads and no system. */
  readonly isImage: boolean;
  /** It runs on another computer, which may have its files too. */
  readonly isRemote: boolean;
  /** The engine is another debugger's, reached through its debug server. */
  readonly isRemoteClient: boolean;
}

export const RECORDED: Traits = { isLive: false, isImage: false, isRemote: false, isRemoteClient: false };
export const IMAGE: Traits = { ...RECORDED, isImage: true };
export const LIVE: Traits = { ...RECORDED, isLive: true };
export const REMOTE: Traits = { ...LIVE, isRemote: true };
export const REMOTE_CLIENT: Traits = { ...REMOTE, isRemoteClient: true };
