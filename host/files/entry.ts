export interface ArchiveEntry {
  name: string;
  /** As the archive declares it. */
  size?: number;
  content(): Promise<AsyncIterable<Buffer>>;
}
