// Not a module: it runs before the first paint, so that the page never flashes in the other theme.
{
  const root = document.documentElement;
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  /** @type {string | null} */
  let chosen = null;

  const apply = () => {
    root.dataset.theme = chosen ?? (systemIsDark.matches ? "dark" : "light");
    document.getElementById("theme")?.setAttribute("aria-pressed", String(root.dataset.theme === "dark"));
  };

  /** @param {(storage: Storage) => unknown} use */
  const ifStorageAllowed = (use) => {
    try {
      use(localStorage);
    } catch {
      // The choice then lasts until the page is closed.
    }
  };

  ifStorageAllowed((storage) => (chosen = storage.getItem("abreast-theme")));
  apply();
  systemIsDark.addEventListener("change", apply);
  addEventListener("DOMContentLoaded", () => {
    apply();
    document.getElementById("theme")?.addEventListener("click", () => {
      const other = (chosen = root.dataset.theme === "dark" ? "light" : "dark");
      ifStorageAllowed((storage) => storage.setItem("abreast-theme", other));
      apply();
    });
  });
}
