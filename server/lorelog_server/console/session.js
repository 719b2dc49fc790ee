// What outlives a reload. It is kept for this tab alone, and never in a URL.

const stored = (name) => ({
  enumerable: true,
  get: () => sessionStorage.getItem(`lorelog.${name}`),
  set: (value) =>
    value ? sessionStorage.setItem(`lorelog.${name}`, value) : sessionStorage.removeItem(`lorelog.${name}`),
});

export const session = Object.defineProperties(
  {
    end() {
      this.credential = this.user = null;
    },
  },
  { credential: stored("credential"), user: stored("user") },
);

export const restart = () => dispatchEvent(new Event("lorelog:restart"));
