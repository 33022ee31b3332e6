// The imports that this plugin uses; plugin.wit has them all.
declare module "unhalt:plugin/host@1.0.0" {
  const host: {
    stat(path: string): { modified: string } | null;
    realPath(path: string): string;
    /** Throws if the file cannot be read. */
    readText(path: string): string;
  };
  export default host;
}
