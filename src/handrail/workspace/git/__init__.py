"""Git's objects: the private store, its trees and diffs, and the user's repository."""
