import Foundation

/// The app's words in the phone's language. The key is the English, and each `%@` in it takes the next value.
func t(_ english: String, _ values: String...) -> String {
    let format = Bundle.main.localizedString(forKey: english, value: english, table: nil)
    return String(format: format, arguments: values.map(inOrder))
}

/// Without the marks that would reverse a name, and the rest of the sentence with it.
private func inOrder(_ text: String) -> String {
    let marks: [ClosedRange<UInt32>] = [0x202A...0x202E, 0x2066...0x2069]
    return String(text.unicodeScalars.filter { scalar in !marks.contains { $0.contains(scalar.value) } })
}

/// "1 photo" or "3 photos", by the plural rules in `Plurals.stringsdict`.
func counted(_ count: Int, _ noun: String) -> String {
    let english = count == 1 ? "%lld \(noun)" : "%lld \(noun)s"
    return .localizedStringWithFormat(
        Bundle.main.localizedString(forKey: noun, value: english, table: "Plurals"), count)
}

func decimal(_ number: Double, places: Int) -> String { .localizedStringWithFormat("%.\(places)f", number) }

func percent(_ share: Double) -> String { "\(Int((100 * share).rounded()))%" }

func sentences(_ parts: String?...) -> String { parts.compactMap { $0 }.joined(separator: " ") }

/// "1, 2 and 8 more", so that a message stays short however many there are.
func shortList(_ numbers: [Int]) -> String {
    guard numbers.count > 3 else { return numbers.map(String.init).joined(separator: ", ") }
    return shortList(names: numbers.map(String.init))
}

/// "keys, mug and pen", or "keys, mug and 3 more".
func shortList(names: [String]) -> String {
    guard names.count <= 3 else { return t("%@, %@ and %@ more", names[0], names[1], "\(names.count - 2)") }
    guard names.count > 1, let last = names.last else { return names.joined() }
    return t("%@ and %@", names.dropLast().joined(separator: ", "), last)
}

func moment(_ date: Date) -> String { DateFormatter.localizedString(from: date, dateStyle: .long, timeStyle: .short) }

/// The answer when no taught thing is in view, and the name of the photos that show none.
var noneOfYourThings: String { t("None of your things") }
