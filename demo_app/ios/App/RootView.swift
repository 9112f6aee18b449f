import SwiftUI

@MainActor
struct RootView: View {
    private enum Screen: Hashable {
        case recognise, find, teach, things, speed
    }

    private let screens: Screens
    @Bindable private var library: Library
    @State private var screen = Screen.recognise
    @State private var incoming: URL?
    @Environment(\.scenePhase) private var scenePhase

    init(screens: Screens) {
        self.screens = screens
        _library = Bindable(wrappedValue: screens.library)
    }

    var body: some View {
        VStack(spacing: 0) {
            progressBar
            content
        }
        .task {
            await library.open()
            if library.objects.isEmpty { screen = .teach }
        }
        .onOpenURL { url in incoming = url }
        .onChange(of: scenePhase) { _, phase in
            if phase == .background { screens.race.stop() }
        }
        .alert(t("That did not work"), isPresented: $library.problem.isPresent) {
            Button(t("OK"), role: .cancel) {}
        } message: {
            Text(library.problem ?? "")
        }
    }

    @ViewBuilder
    private var content: some View {
        switch library.phase {
        case .opening:
            ProgressView(t("Getting ready")).frame(maxHeight: .infinity)
        case .relearning:
            Notice(title: Relearning.title, detail: Relearning.explanation) { EmptyView() }
        case .ready:
            tabs
        case .damaged:
            Notice(title: t("Your saved things are damaged"), detail: t("The file is kept, whichever you choose.")) {
                Press(t("Recover what is left")) { await library.replaceDamagedProfile(recovering: true) }
                Press(t("Start again")) { await library.replaceDamagedProfile(recovering: false) }
            }
        case .failed(let reason):
            Notice(title: t("The app cannot start"), detail: reason) {
                Press(t("Try again")) { await library.open() }
            }
        }
    }

    private var tabs: some View {
        TabView(selection: $screen) {
            RecogniseView(screens: screens)
                .tabItem { Label(t("Recognise"), systemImage: "viewfinder") }
                .tag(Screen.recognise)
            FindView(library: library, camera: screens.camera)
                .tabItem { Label(t("Find"), systemImage: "location.magnifyingglass") }
                .tag(Screen.find)
            TeachView(screens: screens)
                .tabItem { Label(t("Teach"), systemImage: "plus.circle") }
                .tag(Screen.teach)
            ThingsView(screens: screens, incoming: $incoming)
                .tabItem { Label(t("Things"), systemImage: "square.grid.2x2") }
                .tag(Screen.things)
            SpeedView(race: screens.race)
                .tabItem { Label(t("Speed"), systemImage: "stopwatch") }
                .tag(Screen.speed)
        }
        .alert(t("Import these things?"), isPresented: $incoming.isPresent, presenting: incoming) { url in
            Button(t("Import")) { importProfile(url) }
            Button(t("Cancel"), role: .cancel) { library.declineImport(of: url) }
        } message: { url in
            Text(t("The things in %@ are added to yours.", url.lastPathComponent))
        }
        .alert(t("The phone is full"), isPresented: $library.unkept.isPresent, presenting: library.unkept) { deletion in
            Button(t("Delete for good"), role: .destructive) { Task { await library.deleteWithoutKeeping(deletion) } }
            Button(t("Cancel"), role: .cancel) {}
        } message: { deletion in
            Text(library.noRoom(for: deletion))
        }
    }

    /// Its place is always kept, so that no control moves when it comes or goes.
    private var progressBar: some View {
        HStack {
            ProgressView(value: library.progress ?? 0).accessibilityLabel(t("Working"))
            Press(t("Cancel")) { library.cancel() }.buttonStyle(.bordered)
        }
        .padding(.horizontal)
        .opacity(library.progress == nil ? 0 : 1)
        .accessibilityHidden(library.progress == nil)
    }

    private func importProfile(_ url: URL) {
        screen = .things
        Task {
            let isScoped = url.startAccessingSecurityScopedResource()
            await library.importProfile(from: url)
            if isScoped { url.stopAccessingSecurityScopedResource() }
        }
    }
}
