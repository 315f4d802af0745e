/** The English name of each language, by its code. The server writes this module, in `api/rest/pages.py`. */
declare const names: Record<string, string>;
export default names;
