"""From the network's votes to trees and fruit."""
