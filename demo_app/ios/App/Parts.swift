import SwiftUI

/// A message that fills the screen, with what the person can do about it.
@MainActor
struct Notice<Actions: View>: View {
    let title: String
    let detail: String
    @ViewBuilder let actions: () -> Actions

    var body: some View {
        VStack(spacing: 16) {
            Text(title).font(.title2.bold()).accessibilityAddTraits(.isHeader)
            Text(detail)
            actions().buttonStyle(.borderedProminent).controlSize(.large)
        }
        .multilineTextAlignment(.center)
        .padding()
        .frame(maxWidth: .infinity, maxHeight: .infinity)
    }
}

@MainActor
struct NothingTaught: View {
    var body: some View {
        let detail = t("Open the Teach tab and show the phone one of your things.")
        Notice(title: t("Nothing is taught yet"), detail: detail) { EmptyView() }
    }
}

@MainActor
struct SafetyWarning: View {
    var body: some View {
        Label(
            t("The app can be wrong, so never rely on it for medicines or for safety."),
            systemImage: "exclamationmark.triangle")
    }
}

/// The line under the camera. VoiceOver reads it on request; changes are announced by `Feedback`.
@MainActor
struct Caption: View {
    let text: String

    var body: some View {
        Text(text)
            .font(.title.bold())
            .multilineTextAlignment(.center)
            // A long sentence shrinks, and the picture above it keeps its place.
            .minimumScaleFactor(0.5)
            .frame(maxWidth: .infinity, minHeight: 80, maxHeight: 140)
    }
}

/// The app's button, which ignores the second half of a double tap. With a symbol it is a wide target.
@MainActor
struct Press: View {
    private static var doubleTap = DoubleTap()

    private let title: String
    private let symbol: String?
    private let role: ButtonRole?
    private let action: @MainActor () async -> Void

    init(_ title: String, symbol: String? = nil, role: ButtonRole? = nil, action: @escaping @MainActor () async -> Void)
    {
        self.title = title
        self.symbol = symbol
        self.role = role
        self.action = action
    }

    var body: some View {
        Button(role: role) {
            guard Press.doubleTap.allowsPress(at: Date().timeIntervalSinceReferenceDate) else { return }
            Task { await action() }
        } label: {
            if let symbol {
                Label(title, systemImage: symbol).frame(maxWidth: .infinity, minHeight: 44)
            } else {
                Text(title)
            }
        }
    }
}

extension Optional {
    /// Lets an optional drive an alert, which clears it on closing.
    var isPresent: Bool {
        get { self != nil }
        set { if !newValue { self = nil } }
    }
}
