// Command bench times real tools on a bare directory, on sandboxfs and on its
// peers, in turn. docs/performance.md has the method and the figures.
package main
